#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "core/warning.hpp"
#include "io/signals/audio/chunks.hpp"
#include "io/signals/audio/decoder.hpp"
#include "io/signals/audio/framing.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {
namespace {

/// The bits of the integers that hold a subtype's values, or 0.
int pcm_bits_of(int subtype) {
  switch (subtype) {
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_PCM_S8: return 8;
    case SF_FORMAT_PCM_16:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW: return 16;
    case SF_FORMAT_PCM_24: return 24;
    case SF_FORMAT_PCM_32: return 32;
    default: return 0;
  }
}

/// The width comes from the frame's size, since libsndfile misreads samples that are narrower than their
/// containers.
int wav_subtype(const InputFile& file, const SoundChunks& chunks, int64_t width) {
  constexpr int64_t kPcm = 1;
  constexpr int64_t kFloat = 3;
  constexpr int64_t kALaw = 6;
  constexpr int64_t kMuLaw = 7;
  constexpr int64_t kExtensible = 0xFFFE;
  constexpr std::array kIntegers = {SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32};
  const int64_t tag = chunks.field(0, 2);
  const int64_t kind = tag == kExtensible && chunks.format_bytes() >= 40 ? chunks.field(24, 4) : tag;
  if (kind != kPcm && kind != kFloat && kind != kALaw && kind != kMuLaw)
    file.refuse(fmt::format("is compressed (format tag {:#x}); convert it to PCM, float or FLAC", kind));
  const int64_t bits = chunks.field(14, 2);
  if (bits <= 8 * width) {
    if (kind == kPcm && width >= 1 && width <= 4) return kIntegers.at(width - 1);
    if (kind == kFloat && (width == 4 || width == 8)) return width == 4 ? SF_FORMAT_FLOAT : SF_FORMAT_DOUBLE;
    if (kind >= kALaw && width == 1) return kind == kALaw ? SF_FORMAT_ALAW : SF_FORMAT_ULAW;
  }
  file.refuse(fmt::format("has samples of {} bits in {} bytes, which cannot be read", bits, width));
}

class AudioSource final : public SignalSource {
 public:
  AudioSource(const Path& path, const dsp::ReadOptions& options) : file_(path) {
    const int64_t origin = after_id3_tags(file_);
    const std::string start = text_at(file_, origin, 12);
    const std::string magic = start.substr(0, 4);
    const ByteRange all{origin, file_.size() - origin};
    if (is_among(magic, {"RIFF", "RIFX", "RF64", "BW64"}) && start.ends_with("WAVE")) {
      open_wav(origin);
    } else if (magic == "FORM" && (start.ends_with("AIFF") || start.ends_with("AIFC"))) {
      open_aiff(all);
    } else if (magic == "fLaC") {
      expect_one_flac(file_, origin);
      open_flac({"FLAC", all});
    } else if (magic == "OggS") {
      is_cut_ = is_cut_ogg(file_, origin);
      open_counted({"Ogg", all});
    } else if (start.starts_with('\xFF') && (origin > 0 || extension_of(path) == ".mp3")) {
      // Raw samples often start as MP3 does, so its first bytes alone do not count.
      open_mp3(origin);
    } else {
      file_.refuse(start.empty() ? "is empty"
                                 : "is not WAV, AIFF, FLAC, Ogg or MP3; for raw IQ, name the format");
    }
    const int subtype = decoder_->format().format & SF_FORMAT_SUBMASK;
    info.pcm_bits = pcm_bits_of(subtype);
    if (options.float64 || subtype == SF_FORMAT_DOUBLE || info.pcm_bits == 32) info.dtype = DType::float64;
    if (!is_cut_) return;
    if (info.frames == 0) file_.refuse("is cut off or damaged before its first frame");
    send_warning(options.on_warning, fmt::format("{} is cut off or incomplete; {} frames of it are read",
                                                 file_.name(), info.frames));
  }

  Array read(int64_t count) override {
    count = std::min(count, info.frames - position_);
    Array frames = Array::empty({count, info.channels}, info.dtype);
    if (count == 0) return frames;
    const int64_t got = decoder_->decode(frames) / info.channels;
    // A decoder may look ahead, and come upon the cut.
    const bool meets_cut = is_cut_ && position_ + got == info.frames;
    if (got < count || (decoder_->has_failed() && !meets_cut)) refuse_as_damaged(position_);
    position_ += count;
    return frames;
  }

 private:
  void start(const SoundPart& part) { decoder_ = std::make_unique<SoundDecoder>(file_, part); }

  void open(const SoundPart& part) {
    start(part);
    const SF_INFO& format = decoder_->format();
    info = {.channels = format.channels, .frames = format.frames, .rate = format.samplerate};
  }

  void open_wav(int64_t origin) {
    const SoundChunks chunks(file_, origin);
    const int64_t frame_bytes = chunks.field(12, 2);
    info = {.channels = chunks.field(2, 2), .rate = chunks.field(4, 4)};
    if (info.channels == 0 || info.rate == 0 || frame_bytes % info.channels != 0)
      file_.refuse("has a damaged format: its channels, rate and frame size do not fit");
    const int subtype = wav_subtype(file_, chunks, frame_bytes / info.channels);
    start({"WAV", chunks.data(), subtype | (chunks.is_big_endian() ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE)});
    info.frames = chunks.data().count / frame_bytes;
    is_cut_ = chunks.is_cut();
  }

  void open_aiff(ByteRange all) {
    const SoundChunks chunks(file_, all.first);
    open({"AIFF", all});
    const int subtype = decoder_->format().format & SF_FORMAT_SUBMASK;
    if (pcm_bits_of(subtype) == 0 && subtype != SF_FORMAT_FLOAT && subtype != SF_FORMAT_DOUBLE)
      file_.refuse("is compressed; convert it to PCM, float or FLAC");
    // The rate is a float of 80 bits, whose fraction libsndfile drops.
    const double rate = std::ldexp(static_cast<double>(static_cast<uint64_t>(chunks.field(10, 8))),
                                   static_cast<int>(chunks.field(8, 2)) - 16383 - 63);
    if (rate < 1 || rate > INT32_MAX) file_.refuse(fmt::format("has the sample rate {}", rate));
    info.rate = rate;
    // It also takes the byte that pads an odd size for a sample.
    if (const int64_t announced = chunks.field(2, 4);
        announced > 0 && announced == info.frames - 1 && chunks.data().count % 2 != 0)
      info.frames = announced;
    is_cut_ = chunks.is_cut();
  }

  void open_flac(const SoundPart& part) {
    open(part);
    // An encoder that writes to a pipe leaves the length out.
    if (info.frames == SF_COUNT_MAX || !decoder_->seek(info.frames - 1) ||
        decoder_->decode(Array::empty({info.channels}, DType::float32)) == 0)
      return open_counted(part);
    start(part);
  }

  void open_mp3(int64_t origin) {
    // The decoder stops where the first header says, and may leave two frames of padding.
    constexpr int64_t kMostPadding = 4096;
    const SoundPart part{"MP3", {origin, std::max<int64_t>(before_last_tags(file_) - origin, 0)}, 0, true};
    open(part);
    count_frames();
    if (decoder_->unread_bytes() > kMostPadding) {
      file_.refuse(
          fmt::format("has {} more bytes after {} frames; it is damaged, or several files were joined",
                      decoder_->unread_bytes(), info.frames));
    }
    start(part);
  }

  void open_counted(const SoundPart& part) {
    open(part);
    count_frames();
    start(part);
  }

  /// Decodes all, since commands must know the length before the first sample.
  void count_frames() {
    // So few that frames which follow damage fill the step; at a cut none follow.
    constexpr int64_t kStep = 64;
    const Array step = Array::empty({kStep, info.channels}, DType::float32);
    const int64_t announced = std::exchange(info.frames, 0);
    for (int64_t got = kStep; got == kStep; info.frames += got) {
      if (info.frames % (1 << 16) == 0) InterruptScope::poll();
      got = decoder_->decode(step) / info.channels;
      if (!decoder_->has_failed()) continue;
      if (got == kStep || decoder_->unread_bytes() > 0) refuse_as_damaged(info.frames);
      is_cut_ = true;
    }
    if (announced != SF_COUNT_MAX && info.frames < announced) is_cut_ = true;
  }

  [[noreturn]] void refuse_as_damaged(int64_t frames) const {
    file_.refuse(fmt::format("is damaged after {} or more frames", frames));
  }

  InputFile file_;
  std::unique_ptr<SoundDecoder> decoder_;
  bool is_cut_ = false;
  int64_t position_ = 0;
};

}  // namespace

std::unique_ptr<SignalSource> open_audio(const Path& path, const dsp::ReadOptions& options) {
  return std::make_unique<AudioSource>(path, options);
}

}  // namespace isokern::detail
