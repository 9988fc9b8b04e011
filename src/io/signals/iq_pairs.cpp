#include <fmt/format.h>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/signals/names.hpp"
#include "isokern/error.hpp"

// One complex channel that a file holds as two real ones.
namespace isokern::detail {
namespace {

Array viewed_as(const Array& frames, int64_t channels, DType dtype) {
  return Array::wrap(frames.raw_data(), {frames.shape()[0], channels}, dtype, frames.device(), {},
                     std::make_shared<Array>(frames));
}

class PairedSource final : public SignalSource {
 public:
  explicit PairedSource(std::unique_ptr<SignalSource> parts) : parts_(std::move(parts)) {
    info = parts_->info;
    info.dtype = complex_dtype(info.dtype);
    info.channels = 1;
    info.are_integers = false;
  }

  Array read(int64_t count) override { return viewed_as(parts_->read(count).contiguous(), 1, info.dtype); }

 private:
  std::unique_ptr<SignalSource> parts_;
};

class PairedSink final : public SignalSink {
 public:
  explicit PairedSink(std::unique_ptr<SignalSink> parts) : parts_(std::move(parts)) {}

  void write(const Array& frames) override {
    parts_->write(viewed_as(frames, 2, part_dtype(frames.dtype())));
    clipped = parts_->clipped;
  }

  void commit() override { parts_->commit(); }

 private:
  std::unique_ptr<SignalSink> parts_;
};

}  // namespace

std::unique_ptr<SignalSource> as_iq(std::unique_ptr<SignalSource> source, const Path& path) {
  SignalInfo& info = source->info;
  if (is_complex(info.dtype)) return source;
  if (info.channels != 2) {
    throw FormatError(fmt::format("{} cannot be read as IQ, which takes 2 channels; it has {}",
                                  detail::quoted(path.string()), info.channels));
  }
  if (!info.frequency && info.captures.empty()) info.frequency = info_in_name(path).frequency;
  return std::make_unique<PairedSource>(std::move(source));
}

std::unique_ptr<SignalSink> create_iq_audio(const Path& path, SignalInfo info,
                                            const dsp::WriteOptions& options) {
  if (!is_complex(info.dtype) || info.channels != 1) {
    throw InvalidArgument(fmt::format("IQ in WAV or FLAC is one complex channel, not {} of {}", info.channels,
                                      dtype_name(info.dtype)));
  }
  expect_true_name(path, info);
  info.dtype = part_dtype(info.dtype);
  info.channels = 2;
  return std::make_unique<PairedSink>(create_signal(path, info, {options.encoding}));
}

}  // namespace isokern::detail
