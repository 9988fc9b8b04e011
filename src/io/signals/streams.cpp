#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/channels.hpp"
#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/parts.hpp"
#include "core/text.hpp"
#include "io/file.hpp"
#include "io/formats.hpp"
#include "io/halves.hpp"
#include "io/signals/formats.hpp"
#include "io/signals/names.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kStepValues = 1 << 20;

class MemorySource final : public SignalSource {
 public:
  explicit MemorySource(Array frames) : rest_(std::move(frames)) {}

  Array read(int64_t count) override {
    const int64_t left = rest_.shape()[0];
    return std::exchange(rest_, rest_.slice(std::min(count, left), left)).slice(0, std::min(count, left));
  }

 private:
  Array rest_;
};

bool is_sigmf(const Path& path) {
  const std::string extension = extension_of(path);
  // Compressed archives too, so that they are refused as what they are.
  if (is_among(extension, {".gz", ".xz", ".bz2", ".zst", ".zip"}))
    return folded(path.filename().string()).find(".sigmf.") != std::string::npos;
  return is_among(extension, {".sigmf", ".sigmf-meta", ".sigmf-data"});
}

std::unique_ptr<SignalSource> open_as_stored(const Path& path, const dsp::ReadOptions& options) {
  if (const auto format = options.format ? options.format : format_in_name(path))
    return open_raw_iq(path, *format, options);
  if (is_sigmf(path)) return open_sigmf(path, options);
  if (extension_of(path) == ".npy") return open_npy_signal(path, options);
  if (is_among(extension_of(path), {".txt", ".csv", ".tsv"})) {
    auto source = open_number_list(path);
    source->info.is_text = true;
    return source;
  }
  if constexpr (kAudioBuilt) return open_audio(path, options);
  throw Unsupported(kWithoutAudio);
}

}  // namespace

std::unique_ptr<SignalSource> source_of(const Array& frames) {
  auto source = std::make_unique<MemorySource>(frames);
  source->info = {frames.dtype(), frames.shape()[1], frames.shape()[0]};
  // Text has no dtype. Past this, a number is more likely a float that was written out than a count.
  constexpr double kLargestCount = 0x1p31;
  visit_parts(frames, [&](auto parts) {
    source->info.are_integers = std::ranges::all_of(
        parts, [](double part) { return std::abs(part) <= kLargestCount && part == std::floor(part); });
  });
  return source;
}

std::unique_ptr<SignalSink> create_signal(const Path& path, const SignalInfo& info,
                                          const dsp::WriteOptions& options) {
  if (info.rate && (*info.rate <= 0 || !std::isfinite(*info.rate)))
    throw InvalidArgument(fmt::format("the sample rate must be a positive number, not {}", *info.rate));
  if (info.frequency && !std::isfinite(*info.frequency))
    throw InvalidArgument(fmt::format("the frequency must be a number, not {}", *info.frequency));
  for (int64_t earliest = 0; const dsp::Capture& capture : info.captures) {
    if (capture.start < earliest || capture.start >= info.frames ||
        !std::isfinite(capture.frequency.value_or(0))) {
      throw InvalidArgument(fmt::format(
          "the capture at frame {} must start after the one before it and within the {} frames, and its "
          "frequency must be a number",
          capture.start, info.frames));
    }
    earliest = capture.start + 1;
  }
  const std::string extension = extension_of(path);
  if (is_among(extension, {".wav", ".flac"})) {
    if (options.iq) return create_iq_audio(path, info, options);
    if constexpr (kAudioBuilt) return create_audio(path, info, options);
    throw Unsupported(kWithoutAudio);
  }
  if (options.encoding) throw InvalidArgument("an encoding applies only to .wav and .flac files");
  if (const auto format = format_in_name(path)) return create_raw_iq(path, *format, info);
  if (is_among(extension, {".sigmf-meta", ".sigmf-data"})) return create_sigmf(path, info);
  if (extension == ".npy") return create_npy_signal(path, info, options);
  throw InvalidArgument(
      fmt::format("the output {} must end in .wav, .flac, .npy, .sigmf-meta, .sigmf-data, .cu8, .cs8, "
                  ".cs16 or .cf32",
                  detail::quoted(path.string())));
}

}  // namespace isokern::detail

namespace isokern::dsp {

Reader::Reader(const std::filesystem::path& path, const ReadOptions& options) {
  detail::checked_range("read", "cu8_zero", options.cu8_zero, 0.0, 255.0);
  source_ = detail::open_as_stored(path, options);
  if (options.iq) source_ = detail::as_iq(std::move(source_), path);
}

Reader::~Reader() = default;
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;

const SignalInfo& Reader::info() const { return source_->info; }

Samples Reader::read(int64_t count) {
  detail::checked_range<int64_t>("Reader", "count", count, 0, INT64_MAX);
  // A damaged header may promise any length, so the memory grows with what is really there.
  const int64_t step = detail::kStepValues / info().channels + 1;
  std::vector<Array> parts;
  int64_t frames = 0;
  do {
    detail::InterruptScope::poll();
    frames += parts.emplace_back(source_->read(std::min(step, count - frames))).shape()[0];
  } while (parts.back().shape()[0] == step && frames < count);
  if (parts.size() == 1) return {parts[0], true};
  const Array all = Array::empty({frames, info().channels}, info().dtype);
  for (int64_t first = 0; Array& part : parts) {
    copy(all.slice(first, first + part.shape()[0]), part);
    first += std::exchange(part, {}).shape()[0];
  }
  return {all, true};
}

Writer::Writer(const std::filesystem::path& path, const SignalInfo& info, const WriteOptions& options)
    : sink_(detail::create_signal(path, detail::checked_signal("Writer", info), options)), rest_(info) {}

Writer::~Writer() = default;
Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;

void Writer::write(const Array& frames) {
  if (is_committed_) throw InvalidArgument("Writer: the file was already committed");
  const Shape& shape = frames.shape();
  if (frames.dtype() != rest_.dtype || frames.rank() != 2 || shape[0] > rest_.frames ||
      shape[1] != rest_.channels) {
    throw InvalidArgument(fmt::format(
        "Writer: the rest of the signal is {} of shape ({}, {}), which does not take {} of shape {}",
        dtype_name(rest_.dtype), rest_.frames, rest_.channels, dtype_name(frames.dtype()),
        detail::format_shape(shape)));
  }
  sink_->write(frames.to(Device()).contiguous());
  rest_.frames -= shape[0];
}

void Writer::commit() {
  if (rest_.frames > 0)
    throw InvalidArgument(fmt::format("Writer: {} frames were not written", rest_.frames));
  if (std::exchange(is_committed_, true)) throw InvalidArgument("Writer: the file was already committed");
  sink_->commit();
}

int64_t Writer::clipped() const { return sink_->clipped; }

Signal read(const std::filesystem::path& path, const ReadOptions& options) {
  Reader file(path, options);
  return {file.read_all(), file.info().rate, file.info().frequency, file.info().captures};
}

int64_t write(const std::filesystem::path& path, const Signal& signal, const WriteOptions& options) {
  const Shape& shape = signal.samples.shape();
  const int rank = signal.samples.rank();
  if (rank < 1 || rank > 2) {
    throw InvalidArgument(
        fmt::format("write: the samples must be of shape (frames,) or (frames, channels), not {}",
                    detail::format_shape(shape)));
  }
  const int axis =
      (detail::checked_range("write", "axis", options.axis.value_or(0), -rank, rank - 1) + rank) % rank;
  const int64_t frames = shape[axis];
  const int64_t channels = detail::checked_range<int64_t>(
      "write", "the number of channels", rank == 2 ? shape[1 - axis] : 1, 1, detail::kMostChannels);
  if (detail::is_integral(signal.samples.dtype())) {
    throw InvalidArgument(fmt::format("write: the samples are {}; scale them to floats between -1 and 1",
                                      dtype_name(signal.samples.dtype())));
  }
  if (!options.axis && !signal.samples.has_time_first() && channels > detail::kMostObviousChannels &&
      channels > frames && frames > 0 && detail::extension_of(path) != ".npy") {
    throw InvalidArgument(
        fmt::format("write: the shape {} would be {} channels; transpose it to (frames, channels), or give "
                    "the axis along which time runs",
                    detail::format_shape(shape), channels));
  }
  Writer file(path,
              {result_type(signal.samples.dtype(), DType::float32), channels, frames, signal.rate,
               signal.frequency, rank == 2 ? std::optional(axis) : std::nullopt, signal.captures},
              options);
  const Shape strides = signal.samples.strides();
  const Array all =
      signal.samples.as_strided({frames, channels}, {strides[axis], rank == 2 ? strides[1 - axis] : 1});
  const int64_t step = detail::kStepValues / channels + 1;
  for (int64_t first = 0; first < frames; first += step) {
    detail::InterruptScope::poll();
    file.write(
        detail::without_halves(all.slice(first, std::min(first + step, frames)).to(Device()).contiguous()));
  }
  file.commit();
  return file.clipped();
}

}  // namespace isokern::dsp
