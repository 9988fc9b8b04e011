#pragma once

#include <cstdint>
#include <exception>
#include <string_view>

#include "io/signals/audio/library.hpp"
#include "io/signals/raw.hpp"

namespace isokern::detail {

/// The part of a file that libsndfile is shown.
struct SoundPart {
  /// Of the format, for messages.
  std::string_view name;
  ByteRange bytes;
  /// For samples with no header, their subtype and byte order. They are decoded as one channel.
  int bare_format = 0;
  /// Keeps a decoder from guessing the length from the size, and stopping at its guess.
  bool hides_size = false;
};

/// One pass of libsndfile over a part. It keeps a reference to the file.
class SoundDecoder {
 public:
  SoundDecoder(const InputFile& file, const SoundPart& part);
  SoundDecoder(const SoundDecoder&) = delete;
  SoundDecoder& operator=(const SoundDecoder&) = delete;

  /// `frames` is SF_COUNT_MAX if the header does not tell.
  const SF_INFO& format() const { return format_; }
  int64_t unread_bytes() const { return part_.bytes.count - position_; }

  /// Fills a contiguous array of floats with whole frames, and returns how many values there were.
  int64_t decode(const Array& values);
  /// Whether the last decode() came upon damage.
  bool has_failed() const { return sf_error(handle_.get()) != SF_ERR_NO_ERROR; }
  bool seek(int64_t frame);

 private:
  sf_count_t read_bytes(void* destination, sf_count_t count) noexcept;
  sf_count_t seek_byte(sf_count_t offset, int whence) noexcept;

  const InputFile& file_;
  SoundPart part_;
  int64_t position_ = 0;
  /// An exception cannot pass through C.
  std::exception_ptr failure_;
  SF_INFO format_{};
  SoundHandle handle_{nullptr, sf_close};
};

}  // namespace isokern::detail
