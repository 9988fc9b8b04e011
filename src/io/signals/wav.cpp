#include <fmt/format.h>

#include <algorithm>

#include "io/signals/raw.hpp"
#include "isokern/error.hpp"

// libsndfile is not asked here. It misreads samples that are narrower than their containers, stops at 4 GiB
// in a file that came through a pipe, and takes one that was cut off for a whole one.
namespace isokern::detail {
namespace {

constexpr int64_t kLargestDiskBlock = 4096;

class WavHeader {
 public:
  explicit WavHeader(const InputFile& file) : file_(file), is_big_endian_(tag_at(0) == "RIFX") {
    std::optional<int64_t> long_size;
    for (int64_t position = 12; data_.first == 0 || format_.first == 0;) {
      if (position + 8 > file.size())
        file.refuse(fmt::format("is cut off before its {}", format_.first != 0 ? "samples" : "format"));
      const std::string tag = tag_at(position);
      ByteRange body{position + 8, number_at(position + 4, 4)};
      if (tag == "ds64") long_size = number_at(body.first + 8, 8);
      if (tag == "fmt ") format_ = body;
      if (tag == "data") data_ = body = with_true_size(body, long_size);
      position = body.first + body.count + body.count % 2;
    }
    if (format_.count < 16) file.refuse("has a damaged format");
    const int64_t end = data_.first + data_.count;
    // Some writers leave out the byte that pads an odd size.
    if (holds_no_samples(end + data_.count % 2) || holds_no_samples(end)) return;
    file.refuse(
        fmt::format("announces {} bytes of samples, and {} more follow that are not tags; if a recording was "
                    "interrupted, "
                    "`sox --ignore-length` or `ffmpeg -ignore_length 1` mends its header",
                    data_.count, file.size() - end));
  }

  SignalInfo info() const {
    const SignalInfo info{.channels = field(2, 2), .rate = field(4, 4)};
    if (info.channels == 0 || info.rate == 0 || field(12, 2) % info.channels != 0)
      file_.refuse("has a damaged format: its channels, rate and frame size do not fit");
    return info;
  }

  SampleFormat sample_format() const {
    constexpr int64_t kPcm = 1;
    constexpr int64_t kFloat = 3;
    constexpr int64_t kExtensible = 0xFFFE;
    const int64_t kind = field(0, 2) == kExtensible && format_.count >= 40 ? field(24, 4) : field(0, 2);
    if (kind != kPcm && kind != kFloat)
      file_.refuse(fmt::format("is compressed (format tag {:#x}); convert it to PCM, float or FLAC", kind));
    const int64_t width = field(12, 2) / info().channels;
    const bool is_known = kind == kFloat ? width == 4 || width == 8 : width >= 1 && width <= 4;
    if (!is_known || field(14, 2) > 8 * width)
      file_.refuse(
          fmt::format("has samples of {} bits in {} bytes, which cannot be read", field(14, 2), width));
    constexpr DType kIntegers[] = {DType::uint8, DType::int16, DType::int32, DType::int32};
    const DType part = kind == kPcm ? kIntegers[width - 1] : (width == 4 ? DType::float32 : DType::float64);
    return {part, false, is_big_endian_, width == 3};
  }

  /// Whole frames.
  ByteRange data() const { return {data_.first, data_.count - data_.count % field(12, 2)}; }

 private:
  std::string tag_at(int64_t position) const {
    std::string tag(4, '\0');
    file_.read_at(position, tag.data(), 4);
    return tag;
  }

  int64_t number_at(int64_t position, int bytes) const {
    uint8_t digits[8] = {};
    if (file_.read_at(position, digits, bytes) < bytes) file_.refuse("is cut off in its header");
    uint64_t number = 0;
    for (int k = 0; k < bytes; ++k) number = number << 8 | digits[is_big_endian_ ? k : bytes - 1 - k];
    return static_cast<int64_t>(number);
  }

  int64_t field(int64_t offset, int bytes) const { return number_at(format_.first + offset, bytes); }

  /// Whether the rest of the file is a tag that a program appended, or the zeros that fill a disk's block.
  bool is_trailer(int64_t position) const {
    const int64_t bytes = file_.size() - position;
    if (bytes <= 0) return true;
    std::string start(std::min(bytes, kLargestDiskBlock), '\0');
    file_.read_at(position, start.data(), std::ssize(start));
    if (start.find_first_not_of('\0') == std::string::npos)
      return bytes < 8 || (bytes < kLargestDiskBlock && file_.size() % 512 == 0);
    return (start.starts_with("TAG") && bytes == 128) || start.starts_with("APETAGEX") ||
           (start.starts_with("ID3") && bytes >= 10 && start[3] >= 2 && start[3] <= 4 && start[4] == 0);
  }

  /// Whether the rest of the file is other chunks. Samples may look like one, but hardly like a chain of
  /// them that ends where the file or its RIFF chunk does.
  bool holds_no_samples(int64_t position) const {
    const int64_t riff_end = 8 + number_at(4, 4);
    while (!is_trailer(position)) {
      const std::string tag = tag_at(position);
      if (position + 8 > file_.size() || tag == "data" || tag == "RIFF" ||
          !std::ranges::all_of(tag, [](char letter) { return letter >= ' ' && letter <= '~'; }))
        return false;
      const int64_t size = number_at(position + 4, 4);
      const int64_t end = position + 8 + size;
      position = end + size % 2;
      if (end == riff_end || position == riff_end) return tag_at(position) != "RIFF";
      if (end > file_.size()) return false;
      if (is_trailer(end)) return true;
    }
    return true;
  }

  /// A program that cannot go back to the header leaves 0 there, or a size near 2^31 or 2^32.
  ByteRange with_true_size(ByteRange data, std::optional<int64_t> long_size) const {
    const int64_t rest = file_.size() - data.first;
    const int64_t size = data.count == 0xFFFFFFFF ? long_size.value_or(-1) : data.count;
    const bool is_placeholder = size <= 0 || (!long_size && size >= 0x7FFF0000);
    // Zeros after a size of 0 are silence.
    const bool is_followed = size >= 0 && size <= rest && holds_no_samples(data.first + size + size % 2) &&
                             (size > 0 || tag_at(data.first)[0] != '\0');
    if (is_placeholder && !is_followed) return {data.first, rest};
    if (size > rest)
      file_.refuse(
          fmt::format("is cut off: its header announces {} bytes of samples and it has {}", size, rest));
    return {data.first, size};
  }

  const InputFile& file_;
  bool is_big_endian_;
  ByteRange format_{};
  ByteRange data_{};
};

}  // namespace

std::unique_ptr<SignalSource> open_wav(InputFile file, bool wide) {
  const WavHeader header(file);
  const SampleFormat format = header.sample_format();
  const SignalInfo info = header.info();
  const ByteRange data = header.data();
  return raw_source(std::move(file), {data}, format, info, {.float64 = wide});
}

}  // namespace isokern::detail
