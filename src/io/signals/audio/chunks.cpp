#include "io/signals/audio/chunks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace isokern::detail {

SoundChunks::SoundChunks(const InputFile& file, int64_t origin)
    : file_(file),
      origin_(origin),
      is_aiff_(text_at(file, origin, 4) == "FORM"),
      is_big_endian_(is_aiff_ || text_at(file, origin, 4) == "RIFX") {
  std::optional<int64_t> long_size;
  for (int64_t position = origin + 12; data_.first == 0 || format_.first == 0;) {
    if (position + 8 > file.size())
      file.refuse(fmt::format("is cut off before its {}", format_.first != 0 ? "samples" : "format"));
    const std::string tag = text_at(file, position, 4);
    ByteRange body{position + 8, number_at(position + 4, 4)};
    if (tag == "ds64") long_size = number_at(body.first + 8, 8);
    if (tag == (is_aiff_ ? "COMM" : "fmt ")) format_ = body;
    if (tag == (is_aiff_ ? "SSND" : "data")) {
      find_data(body, long_size);
      body = data_;
    }
    position = body.first + body.count + body.count % 2;
  }
  if (format_.count < (is_aiff_ ? 18 : 16)) file.refuse("has a damaged format");
  const int64_t end = data_.first + data_.count;
  // Some writers leave out the byte that pads an odd size.
  if (holds_no_samples(end + data_.count % 2) || holds_no_samples(end)) return;
  file.refuse(fmt::format("announces {} bytes of samples, and {} more follow that are not tags{}",
                          data_.count, file.size() - end,
                          is_aiff_ ? ""
                                   : "; if a recording was interrupted, `sox --ignore-length` or "
                                     "`ffmpeg -ignore_length 1` mends its header"));
}

int64_t SoundChunks::number_at(int64_t position, int bytes) const {
  uint8_t digits[8] = {};
  if (file_.read_at(position, digits, bytes) < bytes) file_.refuse("is cut off in its header");
  uint64_t number = 0;
  for (int k = 0; k < bytes; ++k) number = number << 8 | digits[is_big_endian_ ? k : bytes - 1 - k];
  return static_cast<int64_t>(number);
}

/// Whether the rest of the file is a tag that a program appended, or the zeros that fill a disk's block.
bool SoundChunks::is_trailer(int64_t position) const {
  constexpr int64_t kLargestDiskBlock = 4096;
  const int64_t bytes = file_.size() - position;
  if (bytes <= 0) return true;
  const std::string start = text_at(file_, position, std::min(bytes, kLargestDiskBlock));
  if (start.find_first_not_of('\0') == std::string::npos)
    return bytes < 8 || (bytes < kLargestDiskBlock && file_.size() % 512 == 0);
  return (start.starts_with("TAG") && bytes == 128) || start.starts_with("APETAGEX") ||
         (start.starts_with("ID3") && start.size() >= 10 && start[3] >= 2 && start[3] <= 4 && start[4] == 0);
}

/// Whether the rest of the file is other chunks. Samples may look like one, but hardly like a chain of them
/// that ends where the file or its outermost chunk does.
bool SoundChunks::holds_no_samples(int64_t position) const {
  const int64_t outer_end = origin_ + 8 + number_at(origin_ + 4, 4);
  while (!is_trailer(position)) {
    const std::string tag = text_at(file_, position, 4);
    if (position + 8 > file_.size() || is_among(tag, {"data", "RIFF", "SSND", "FORM"}) ||
        !std::ranges::all_of(tag, [](char letter) { return letter >= ' ' && letter <= '~'; }))
      return false;
    const int64_t size = number_at(position + 4, 4);
    const int64_t end = position + 8 + size;
    position = end + size % 2;
    if (end == outer_end || position == outer_end)
      return !is_among(text_at(file_, position, 4), {"RIFF", "FORM"});
    if (end > file_.size()) return false;
    if (is_trailer(end)) return true;
  }
  return true;
}

/// A program that cannot go back to the header leaves 0 there, or a size near 2^31 or 2^32.
void SoundChunks::find_data(ByteRange announced, std::optional<int64_t> long_size) {
  const int64_t first = announced.first;
  const int64_t rest = file_.size() - first;
  const int64_t size = announced.count == 0xFFFFFFFF ? long_size.value_or(-1) : announced.count;
  const bool is_placeholder = size <= 0 || (!long_size && size >= (is_aiff_ ? 0x7EFF0000 : 0x7FFF0000));
  // Zeros after a size of 0 are silence.
  const bool is_followed = size >= 0 && size <= rest && holds_no_samples(first + size + size % 2) &&
                           (size > 0 || text_at(file_, first, 1)[0] != '\0');
  is_cut_ = !is_placeholder && size > rest;
  data_ = {first, is_cut_ || (is_placeholder && !is_followed) ? rest : size};
}

}  // namespace isokern::detail
