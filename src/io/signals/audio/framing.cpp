#include "io/signals/audio/framing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "io/signals/raw.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {

using namespace std::string_view_literals;

int64_t after_id3_tags(const InputFile& file) {
  constexpr int64_t kHeader = 10;
  constexpr int64_t kLongestPadding = 1 << 16;
  for (int64_t position = 0;;) {
    const std::string header = text_at(file, position, kHeader);
    if (std::ssize(header) < kHeader || !header.starts_with("ID3") || header[3] < 2 || header[3] > 4)
      return position;
    int64_t size = 0;
    for (const char digit : header.substr(6)) size = size << 7 | (digit & 0x7F);
    const bool has_footer = (header[5] & 0x10) != 0;
    position += kHeader + size + (has_footer ? kHeader : 0);
    if (position >= file.size()) file.refuse("ends within its ID3 tag, or with it");
    const size_t zeros = text_at(file, position, kLongestPadding).find_first_not_of('\0');
    if (zeros != std::string::npos) position += static_cast<int64_t>(zeros);
  }
}

int64_t before_last_tags(const InputFile& file) {
  constexpr int64_t kId3 = 128;
  constexpr int64_t kApeFooter = 32;
  int64_t end = file.size();
  if (end >= kId3 && text_at(file, end - kId3, 3) == "TAG") end -= kId3;
  const std::string footer = text_at(file, std::max<int64_t>(end - kApeFooter, 0), kApeFooter);
  if (std::ssize(footer) < kApeFooter || !footer.starts_with("APETAGEX")) return end;
  int64_t size = 0;
  for (int k = 15; k >= 12; --k) size = size << 8 | static_cast<uint8_t>(footer[k]);
  const bool has_header = (footer[23] & 0x80) != 0;
  return std::max<int64_t>(end - size - (has_header ? kApeFooter : 0), 0);
}

bool is_cut_ogg(const InputFile& file, int64_t position) {
  constexpr size_t kHeader = 27;
  constexpr int kFirstPage = 2;
  constexpr int kLastPage = 4;
  bool has_ended = false;
  for (const int64_t origin = position; position < file.size();) {
    const std::string page = text_at(file, position, kHeader + 255);
    if (page.size() < kHeader) break;
    if (!page.starts_with("OggS")) {
      if (has_ended || position >= before_last_tags(file)) break;
      file.refuse(fmt::format("is damaged at byte {}", position));
    }
    if (position > origin && (page[5] & kFirstPage) != 0)
      file.refuse("holds several Ogg streams; extract the one that you want");
    const auto segments = static_cast<uint8_t>(page[kHeader - 1]);
    position += static_cast<int64_t>(kHeader) + segments;
    for (const char length : page.substr(kHeader, segments)) position += static_cast<uint8_t>(length);
    has_ended = (page[5] & kLastPage) != 0 && position <= file.size();
  }
  return !has_ended;
}

void expect_one_flac(const InputFile& file, int64_t position) {
  constexpr int64_t kStep = 1 << 20;
  // The marker, and the header of a STREAMINFO block that is the last block or not.
  constexpr std::array<std::string_view, 2> kStarts = {"fLaC\0\0\0\x22"sv, "fLaC\x80\0\0\x22"sv};
  for (++position; position < file.size(); position += kStep) {
    InterruptScope::poll();
    const std::string bytes = text_at(file, position, kStep + std::ssize(kStarts[0]));
    for (const std::string_view start : kStarts) {
      if (bytes.find(start) != std::string::npos)
        file.refuse("holds several FLAC files that were joined; read them apart");
    }
  }
}

}  // namespace isokern::detail
