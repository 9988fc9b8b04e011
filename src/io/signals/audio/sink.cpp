#include <fmt/format.h>

#include <array>

#include "core/text.hpp"
#include "io/file.hpp"
#include "io/signals/audio/library.hpp"
#include "io/signals/formats.hpp"
#include "io/signals/pcm.hpp"

namespace isokern::detail {
namespace {

struct Encoding {
  int subtype;
  int bits;
  bool is_float;
};

constexpr std::array<std::string_view, 6> kEncodingNames = {"pcm8",  "pcm16",   "pcm24",
                                                            "pcm32", "float32", "float64"};
constexpr std::array<Encoding, 6> kEncodings = {{{SF_FORMAT_PCM_U8, 8, false},
                                                 {SF_FORMAT_PCM_16, 16, false},
                                                 {SF_FORMAT_PCM_24, 24, false},
                                                 {SF_FORMAT_PCM_32, 32, false},
                                                 {SF_FORMAT_FLOAT, 32, true},
                                                 {SF_FORMAT_DOUBLE, 64, true}}};

class AudioSink final : public SignalSink {
 public:
  AudioSink(const Path& path, const SignalInfo& info, Encoding encoding) : file_(path), encoding_(encoding) {
    const int64_t frame_bytes = info.channels * encoding.bits / 8;
    int container = SF_FORMAT_FLAC;
    if (extension_of(path) == ".wav")
      container = info.frames > kMostWavBytes / frame_bytes ? SF_FORMAT_RF64 : SF_FORMAT_WAV;
    if (container == SF_FORMAT_FLAC && encoding.bits == 8) encoding.subtype = SF_FORMAT_PCM_S8;
    SF_INFO format{0,
                   static_cast<int>(info.rate.value_or(0)),
                   static_cast<int>(info.channels),
                   container | encoding.subtype,
                   0,
                   0};
    if (sf_format_check(&format) == 0) {
      throw InvalidArgument(
          container == SF_FORMAT_FLAC
              ? "FLAC holds pcm8, pcm16 or pcm24 in at most 8 channels; write a .wav file"
              : fmt::format("a WAV file cannot hold {} channels; the shape must be (frames, channels)",
                            info.channels));
    }
    std::string problem;
    handle_ = open(SFM_WRITE, format, problem);
    if (!handle_) file_.fail(problem);
    // That chunk holds the time of writing.
    sf_command(handle_.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
    // Without it, a FLAC file of no frames would have no header either.
    sf_command(handle_.get(), SFC_UPDATE_HEADER_NOW, nullptr, 0);
  }

  void write(const Array& frames) override {
    const int64_t count = frames.shape()[0];
    written_ += count;
    if (write_frames(frames, count) != count) file_.fail(sf_strerror(handle_.get()));
  }

  void commit() override {
    if (const int error = sf_close(handle_.release()); error != 0) file_.fail(sf_error_number(error));
    if (written_ > 0 && !has_last_frame()) file_.fail("its end could not be written; the disk may be full");
    file_.commit();
  }

 private:
  static constexpr int64_t kMostWavBytes = 0xFFFF0000;

  SoundHandle open(int mode, SF_INFO& format, std::string& problem) const {
    return sound_handle([&] { return sf_open(file_.temporary_path().c_str(), mode, &format); }, problem);
  }

  /// libsndfile does not report a failure to write FLAC's last block.
  bool has_last_frame() const {
    SF_INFO format{};
    std::string problem;
    const SoundHandle handle = open(SFM_READ, format, problem);
    std::vector<float> frame(format.channels);
    return handle && sf_seek(handle.get(), written_ - 1, SEEK_SET) >= 0 &&
           sf_readf_float(handle.get(), frame.data(), 1) == 1;
  }

  int64_t write_frames(const Array& frames, int64_t count) {
    if (encoding_.is_float) {
      return frames.dtype() == DType::float32 ? sf_writef_float(handle_.get(), frames.data<float>(), count)
                                              : sf_writef_double(handle_.get(), frames.data<double>(), count);
    }
    std::vector<int32_t> levels = quantized(frames, encoding_.bits, clipped);
    for (int32_t& level : levels) level <<= 32 - encoding_.bits;
    return sf_writef_int(handle_.get(), levels.data(), count);
  }

  OutputFile file_;
  Encoding encoding_;
  SoundHandle handle_{nullptr, sf_close};
  int64_t written_ = 0;
};

}  // namespace

std::unique_ptr<SignalSink> create_audio(const Path& path, const SignalInfo& info,
                                         const dsp::WriteOptions& options) {
  if (is_complex(info.dtype))
    throw InvalidArgument(
        "WAV and FLAC hold real samples, and these are complex; write .npy, SigMF or raw IQ, or ask for "
        "iq to write I and Q as two channels");
  if (!info.rate) throw InvalidArgument("WAV and FLAC need a sample rate, and this signal has none; give it");
  if (*info.rate != std::floor(*info.rate) || *info.rate > INT32_MAX)
    throw InvalidArgument(
        fmt::format("WAV and FLAC need a whole sample rate below 2^31, not {}", *info.rate));
  const std::string_view usual = extension_of(path) == ".flac" ? "pcm24" : dtype_name(info.dtype);
  return std::make_unique<AudioSink>(
      path, info,
      kEncodings.at(find_choice("encoding", options.encoding.value_or(std::string(usual)), kEncodingNames)));
}

}  // namespace isokern::detail
