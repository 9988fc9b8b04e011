#include "io/signals/raw.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "io/npy.hpp"
#include "io/signals/names.hpp"
#include "io/signals/pcm.hpp"

namespace isokern::detail {
namespace {

DType part_of(std::string_view format) {
  constexpr std::array<std::string_view, 4> kNames = {"cu8", "cs8", "cs16", "cf32"};
  constexpr std::array kParts = {DType::uint8, DType::int8, DType::int16, DType::float32};
  return kParts.at(find_choice("format", format, kNames));
}

class RawSource final : public SignalSource {
 public:
  RawSource(InputFile file, std::vector<ByteRange> ranges, const SampleFormat& format,
            const SignalInfo& given, const dsp::ReadOptions& options)
      : file_(std::move(file)),
        ranges_(std::move(ranges)),
        format_(format),
        parts_(given.channels * (format.is_complex ? 2 : 1)),
        scale_(is_float(format.part) ? 1 : std::ldexp(2.0, -8 * static_cast<int>(itemsize(format.part)))),
        zero_(format.part == DType::uint8 ? options.cu8_zero : (is_signed(format.part) ? 0 : 1 / scale_)) {
    const bool fits_float = itemsize(format.part) <= 2 || format.part == DType::float32;
    const DType part = fits_float && !options.float64 ? DType::float32 : DType::float64;
    const int64_t frame_bytes = parts_ * itemsize(format.part);
    for (const ByteRange& range : ranges_) {
      if (range.count % frame_bytes != 0) {
        file_.refuse(fmt::format("is cut off or of another format: {} bytes are not whole samples of {}",
                                 range.count, frame_bytes));
      }
      left_ += range.count / frame_bytes;
    }
    info = given;
    info.dtype = format.is_complex ? complex_dtype(part) : part;
    info.frames = left_;
  }

  Array read(int64_t count) override {
    count = std::min(count, left_);
    left_ -= count;
    const Array stored = Array::empty({count * parts_}, format_.part);
    const int64_t wanted = stored.size_bytes();
    for (int64_t done = 0; done < wanted;) {
      ByteRange& range = ranges_[next_range_];
      const int64_t bytes = std::min(range.count, wanted - done);
      if (file_.read_at(range.first, static_cast<char*>(stored.raw_data()) + done, bytes) < bytes)
        file_.refuse("was cut off while it was read");
      range = {range.first + bytes, range.count - bytes};
      next_range_ += range.count == 0 ? 1 : 0;
      done += bytes;
    }
    if (format_.is_big_endian) reverse_bytes(stored);
    Array frames = Array::empty({count, info.channels}, info.dtype);
    visit_dtype(format_.part, [&]<class T>(T) {
      visit_parts(frames, [&]<class Real>(std::span<Real> parts) {
        std::transform(stored.data<T>(), stored.data<T>() + stored.size(), parts.begin(),
                       [zero = zero_, scale = scale_](T value) {
                         return static_cast<Real>((static_cast<double>(value) - zero) * scale);
                       });
      });
    });
    return frames;
  }

 private:
  InputFile file_;
  std::vector<ByteRange> ranges_;
  SampleFormat format_;
  int64_t parts_;  ///< In a frame.
  double scale_;
  double zero_;
  size_t next_range_ = 0;
  int64_t left_ = 0;
};

class RawSink final : public SignalSink {
 public:
  RawSink(const Path& path, DType part) : file_(path), part_(part) {}

  void write(const Array& frames) override {
    if (part_ == DType::float32) return visit_parts(frames, [&](auto parts) { write_as<float>(parts); });
    std::vector<int32_t> levels = quantized(frames, 8 * static_cast<int>(itemsize(part_)), clipped);
    if (part_ == DType::int16) return write_as<int16_t>(levels);
    for (int32_t& level : levels) level += part_ == DType::uint8 ? 128 : 0;
    write_as<uint8_t>(levels);
  }

  void commit() override { file_.commit(); }

 private:
  template <class T, class Values>
  void write_as(const Values& values) {
    const std::vector<T> stored(values.begin(), values.end());
    file_.write(stored.data(), std::ssize(stored) * sizeof(T));
  }

  OutputFile file_;
  DType part_;
};

}  // namespace

std::string text_at(const InputFile& file, int64_t first, int64_t count) {
  std::string text(count, '\0');
  text.resize(file.read_at(first, text.data(), count));
  return text;
}

std::unique_ptr<SignalSource> raw_source(InputFile file, std::vector<ByteRange> ranges,
                                         const SampleFormat& format, const SignalInfo& info,
                                         const dsp::ReadOptions& options) {
  return std::make_unique<RawSource>(std::move(file), std::move(ranges), format, info, options);
}

std::unique_ptr<SignalSource> open_raw_iq(const Path& path, std::string_view format,
                                          const dsp::ReadOptions& options) {
  const DType part = part_of(format);
  InputFile file(path);
  const ByteRange all{0, file.size()};
  return raw_source(std::move(file), {all}, {part}, info_in_name(path), options);
}

std::unique_ptr<SignalSink> create_raw_iq(const Path& path, std::string_view format, const SignalInfo& info) {
  if (!is_complex(info.dtype) || info.channels != 1) {
    throw InvalidArgument(fmt::format("raw IQ holds one complex channel, not {} of {}; write SigMF or .npy",
                                      info.channels, dtype_name(info.dtype)));
  }
  expect_true_name(path, info);
  return std::make_unique<RawSink>(path, part_of(format));
}

}  // namespace isokern::detail
