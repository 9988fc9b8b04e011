#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "core/dtypes.hpp"
#include "core/json_depth.hpp"
#include "core/text.hpp"
#include "io/signals/checksum.hpp"
#include "io/signals/tar.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLongestMetadata = 64 << 20;

class Metadata {
 public:
  Metadata(const InputFile& file, ByteRange bytes) : name_(file.name()) {
    if (bytes.count > kLongestMetadata)
      refuse(fmt::format("has more than {} of metadata", format_bytes(kLongestMetadata)));
    std::string text(bytes.count, '\0');
    text.resize(file.read_at(bytes.first, text.data(), bytes.count));
    if (nests_too_deep(text)) refuse(fmt::format("nests past the limit of {} levels", kDeepestJson));
    try {
      json_ = Json::parse(text);
    } catch (const Json::exception& error) {
      const std::string_view reason = error.what();
      refuse(fmt::format("is not JSON: {}", detail::quoted(reason.substr(reason.find(']') + 2))));
    }
    if (!json_.contains("global") || !json_["global"].is_object())
      refuse("has no \"global\" object, so it is not SigMF");
    for (const char* list : {"captures", "annotations"}) {
      if (!json_[list].is_array() && !json_[list].is_null())
        refuse(fmt::format("has \"{}\" that are not a list", list));
    }
    expect_optional_extensions();
  }

  SampleFormat sample_format() const {
    constexpr std::array<std::string_view, 8> kCodes = {"f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8"};
    constexpr std::array kParts = {DType::float32, DType::float64, DType::int32, DType::int16,
                                   DType::uint32,  DType::uint16,  DType::int8,  DType::uint8};
    const std::string name = folded(text("core:datatype").value_or(""));
    if (name.empty()) refuse("has no core:datatype");
    const bool has_order = name.ends_with("_le") || name.ends_with("_be");
    const auto* code = std::ranges::find(kCodes, name.substr(1, has_order ? name.size() - 4 : name.size()));
    if ((name[0] != 'c' && name[0] != 'r') || code == kCodes.end() || (!has_order && code->size() > 2))
      refuse(fmt::format("has the unknown core:datatype {}; ci16_le and cu8 are examples",
                         detail::quoted(name)));
    return {kParts.at(code - kCodes.begin()), name[0] == 'c', name.ends_with("_be")};
  }

  SignalInfo info() const {
    SignalInfo info{.channels = count(global(), "core:num_channels", 1),
                    .rate = number(global(), "core:sample_rate")};
    if (info.channels < 1 || info.channels > kMostChannels)
      refuse(fmt::format("has {} channels; the limits are 1 and {}", info.channels, kMostChannels));
    if (info.rate && *info.rate <= 0) refuse(fmt::format("has the sample rate {}", *info.rate));
    // A recording that was retuned has no one frequency.
    for (bool is_first = true; const Json& capture : captures()) {
      const std::optional<double> frequency = number(capture, "core:frequency");
      if (std::exchange(is_first, false)) info.frequency = frequency;
      if (frequency && frequency != info.frequency) info.frequency.reset();
    }
    return info;
  }

  /// Refuses data of `frames` that ends before a capture or an annotation starts.
  std::vector<dsp::Capture> captures_within(int64_t frames) const {
    for (const char* list : {"captures", "annotations"}) {
      for (const Json& segment : json_[list]) {
        if (const int64_t start = start_of(segment); start > 0 && start >= frames) {
          refuse(fmt::format("has {} up to sample {}, and its data is cut off after {} samples", list, start,
                             frames));
        }
      }
    }
    std::map<int64_t, std::optional<double>> tunings;
    for (const Json& capture : captures()) tunings[start_of(capture)] = number(capture, "core:frequency");
    std::vector<dsp::Capture> all;
    if (tunings.size() == 1) return all;
    for (const auto& [start, frequency] : tunings) all.push_back({start, frequency});
    return all;
  }

  /// Empty if there is none.
  std::string sha512() const { return folded(text("core:sha512").value_or("")); }

  std::optional<std::string> dataset() const {
    std::optional<std::string> name = text("core:dataset");
    if (name && (name->find_first_of(std::string("/\\\0", 3)) != std::string::npos || name->empty()))
      refuse(fmt::format("names the dataset {}, which is not a bare file name", detail::quoted(*name)));
    return name;
  }

  /// The parts of `data` that are samples.
  std::vector<ByteRange> ranges(ByteRange data, int64_t frame_bytes) const {
    std::vector<ByteRange> ranges;
    const int64_t end = data.first + data.count - count(global(), "core:trailing_bytes", 0);
    int64_t position = data.first;
    int64_t frame = 0;
    for (const Json& capture : captures()) {
      const int64_t header = count(capture, "core:header_bytes", 0);
      if (header == 0) continue;
      const int64_t frames = start_of(capture) - frame;
      if (frames < 0 || frames > (end - position) / frame_bytes)
        refuse("has a capture out of order, or past its data");
      ranges.push_back({position, frames * frame_bytes});
      position += frames * frame_bytes + header;
      frame += frames;
    }
    if (end < position) refuse("has more header and trailing bytes than data");
    ranges.push_back({position, end - position});
    return ranges;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw FormatError(fmt::format("{} {}", name_, problem));
  }

  const Json& global() const { return json_["global"]; }
  const Json& captures() const { return json_["captures"]; }

  void expect_optional_extensions() const {
    if (!global().contains("core:extensions")) return;
    const Json& extensions = global()["core:extensions"];
    // Before version 1.0 they were an object of names, each with "optional" or the version that is required.
    for (const auto& [key, extension] : extensions.items()) {
      const bool is_required = extension.is_string()
                                   ? extensions.is_object() && extension != "optional"
                                   : extension.contains("optional") && extension["optional"] == false;
      if (!is_required) continue;
      const Json name = extension.is_object() ? extension.value("name", Json()) : Json(key);
      refuse(fmt::format("requires the extension {}, which may change what its samples mean",
                         detail::quoted(name.is_string() ? name.get<std::string>() : "")));
    }
  }

  /// The frame at which a capture or an annotation starts. Indices include core:offset, but some programs
  /// count from the file's start, which shows in a first capture before that.
  int64_t start_of(const Json& segment) const {
    int64_t origin = count(global(), "core:offset", 0);
    if (!captures().empty() && count(captures()[0], "core:sample_start", origin) < origin) origin = 0;
    return std::max<int64_t>(count(segment, "core:sample_start", origin) - origin, 0);
  }

  std::optional<std::string> text(const char* key) const {
    if (!global().contains(key) || global()[key].is_null()) return {};
    if (!global()[key].is_string()) refuse(fmt::format("has a {} that is not text", key));
    return global()[key].get<std::string>();
  }

  std::optional<double> number(const Json& object, const char* key) const {
    if (!object.contains(key) || object[key].is_null()) return {};
    if (!object[key].is_number()) refuse(fmt::format("has a {} that is not a number", key));
    return object[key].get<double>();
  }

  int64_t count(const Json& object, const char* key, int64_t usual) const {
    const double value = number(object, key).value_or(static_cast<double>(usual));
    if (value < 0 || value > 0x1p53 || value != std::floor(value))
      refuse(fmt::format("has a {} that is not a count", key));
    return static_cast<int64_t>(value);
  }

  std::string name_;
  Json json_;
};

std::unique_ptr<SignalSource> source_for(const Metadata& metadata, const Path& path, InputFile file,
                                         ByteRange data, const dsp::ReadOptions& options) {
  const SampleFormat format = metadata.sample_format();
  const SignalInfo info = metadata.info();
  auto source =
      raw_source(std::move(file),
                 metadata.ranges(data, info.channels * itemsize(format.part) * (format.is_complex ? 2 : 1)),
                 format, info, options);
  source->info.captures = metadata.captures_within(source->info.frames);
  if (metadata.sha512().empty()) return source;
  return with_checksum(std::move(source), path, data, metadata.sha512());
}

std::unique_ptr<SignalSource> open_archive(const Path& path, const dsp::ReadOptions& options) {
  InputFile file(path);
  const std::vector<TarMember> members = tar_members(file);
  const auto only = [&](std::string_view extension) {
    // macOS adds a file of attributes beside each.
    const auto matches = [&](const TarMember& member) {
      return extension_of(member.name) == extension &&
             !Path(member.name).filename().string().starts_with("._");
    };
    if (const int64_t found = std::ranges::count_if(members, matches); found != 1)
      file.refuse(
          fmt::format("holds {} {} files, not one; extract the recording that you want", found, extension));
    return std::ranges::find_if(members, matches)->bytes;
  };
  const Metadata metadata(file, only(".sigmf-meta"));
  const ByteRange data = only(".sigmf-data");
  return source_for(metadata, path, std::move(file), data, options);
}

/// The other file of a pair, in the same letter case.
Path sibling(const Path& path, std::string extension) {
  if (extension_of(path) == extension) return path;
  if (path.extension().string().starts_with(".SIGMF"))
    std::ranges::transform(extension, extension.begin(), [](char letter) { return std::toupper(letter); });
  return Path(path).replace_extension(extension);
}

class SigmfSink final : public SignalSink {
 public:
  SigmfSink(const Path& path, const SignalInfo& info)
      : data_(sibling(path, ".sigmf-data")), metadata_(sibling(path, ".sigmf-meta")) {
    Json global = {{"core:version", "1.2.0"},
                   {"core:datatype", fmt::format("{}f{}_le", is_complex(info.dtype) ? 'c' : 'r',
                                                 8 * itemsize(part_dtype(info.dtype)))},
                   {"core:num_channels", info.channels}};
    if (info.rate) global["core:sample_rate"] = *info.rate;
    Json captures = Json::array();
    for (const auto& [start, frequency] :
         info.captures.empty() ? std::vector{dsp::Capture{0, info.frequency}} : info.captures) {
      captures.push_back({{"core:sample_start", start}});
      if (frequency) captures.back()["core:frequency"] = *frequency;
    }
    const std::string text =
        Json{{"global", global}, {"captures", captures}, {"annotations", Json::array()}}.dump(2) + "\n";
    metadata_.write(text.data(), std::ssize(text));
    metadata_.close();
  }

  void write(const Array& frames) override { data_.write(frames.raw_data(), frames.size_bytes()); }

  void commit() override {
    data_.commit();
    metadata_.commit();
  }

 private:
  OutputFile data_;
  OutputFile metadata_;
};

}  // namespace

std::unique_ptr<SignalSource> open_sigmf(const Path& path, const dsp::ReadOptions& options) {
  if (!extension_of(path).starts_with(".sigmf-")) return open_archive(path, options);
  const InputFile description(sibling(path, ".sigmf-meta"));
  const Metadata metadata(description, {0, description.size()});
  const std::optional<std::string> dataset = metadata.dataset();
  const Path data_path = dataset ? path.parent_path() / *dataset : sibling(path, ".sigmf-data");
  InputFile file(data_path);
  const ByteRange data{0, file.size()};
  return source_for(metadata, data_path, std::move(file), data, options);
}

std::unique_ptr<SignalSink> create_sigmf(const Path& path, const SignalInfo& info) {
  return std::make_unique<SigmfSink>(path, info);
}

}  // namespace isokern::detail
