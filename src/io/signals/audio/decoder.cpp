#include "io/signals/audio/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace isokern::detail {

SoundDecoder::SoundDecoder(const InputFile& file, const SoundPart& part) : file_(file), part_(part) {
  if (part.bare_format != 0) format_ = {0, 1, 1, SF_FORMAT_RAW | part.bare_format, 0, 0};
  SF_VIRTUAL_IO access{
      [](void* self) -> sf_count_t { return static_cast<SoundDecoder*>(self)->part_.bytes.count; },
      [](sf_count_t offset, int whence, void* self) {
        return static_cast<SoundDecoder*>(self)->seek_byte(offset, whence);
      },
      [](void* destination, sf_count_t count, void* self) {
        return static_cast<SoundDecoder*>(self)->read_bytes(destination, count);
      },
      nullptr, [](void* self) -> sf_count_t { return static_cast<SoundDecoder*>(self)->position_; }};
  std::string problem;
  handle_ = sound_handle([&] { return sf_open_virtual(&access, SFM_READ, &format_, this); }, problem);
  if (failure_) std::rethrow_exception(failure_);
  if (handle_) return;
  // Its words for a stream that mpg123 rejects are that the file does not exist.
  if (problem.starts_with("File does not exist")) problem = "it is damaged or cut off";
  file.refuse(fmt::format("cannot be read as {}: {}", part.name, trimmed(problem)));
}

int64_t SoundDecoder::decode(const Array& values) {
  const int64_t count = values.dtype() == DType::float32
                            ? sf_read_float(handle_.get(), values.data<float>(), values.size())
                            : sf_read_double(handle_.get(), values.data<double>(), values.size());
  if (failure_) std::rethrow_exception(failure_);
  return std::max<int64_t>(count, 0);
}

bool SoundDecoder::seek(int64_t frame) { return sf_seek(handle_.get(), frame, SEEK_SET) == frame; }

sf_count_t SoundDecoder::read_bytes(void* destination, sf_count_t count) noexcept try {
  if (count <= 0 || unread_bytes() <= 0) return 0;
  count = file_.read_at(part_.bytes.first + position_, destination, std::min<int64_t>(count, unread_bytes()));
  position_ += count;
  return count;
} catch (...) {
  failure_ = std::current_exception();
  return 0;
}

sf_count_t SoundDecoder::seek_byte(sf_count_t offset, int whence) noexcept {
  if (whence == SEEK_END && part_.hides_size) return -1;
  const int64_t origin = whence == SEEK_SET ? 0 : (whence == SEEK_CUR ? position_ : part_.bytes.count);
  if (offset < -origin || offset > INT64_MAX - origin) return -1;
  return position_ = origin + offset;
}

}  // namespace isokern::detail
