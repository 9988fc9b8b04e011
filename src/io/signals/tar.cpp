#include "io/signals/tar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "core/text.hpp"
#include "isokern/detail/portability.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kBlock = 512;

std::string up_to_null(const std::string& field) { return field.substr(0, field.find('\0')); }

/// In octal digits, or past 8 GiB in bytes.
int64_t size_in(const std::string& header) {
  const std::string field = header.substr(124, 12);
  uint64_t size = 0;
  if (static_cast<uint8_t>(field[0]) == 0x80) {
    for (const char byte : field.substr(4)) size = size << 8 | static_cast<uint8_t>(byte);
  } else {
    const std::string_view digits = trimmed(field);
    std::from_chars(digits.data(), digits.data() + digits.size(), size, 8);
  }
  return static_cast<int64_t>(size);
}

/// From the lines "LENGTH key=value" that may precede a member.
std::string record_in(const std::string& records, const std::string& key) {
  const size_t at = records.find(" " + key + "=");
  if (at == std::string::npos) return "";
  const size_t first = at + key.size() + 2;
  return records.substr(first, records.find('\n', first) - first);
}

void refuse_if_compressed(const InputFile& file, const std::string& start) {
  constexpr std::array<std::array<std::string_view, 3>, 5> kPackers = {
      {{"\x1F\x8B", "gzip", "tar -xf"},
       {"\xFD\x37zXZ", "xz", "tar -xf"},
       {"BZh", "bzip2", "tar -xf"},
       {"\x28\xB5\x2F\xFD", "Zstandard", "tar -xf"},
       {"PK\3\4", "zip", "unzip"}}};
  for (const auto& [magic, packer, command] : kPackers) {
    if (start.starts_with(magic)) {
      file.refuse(
          fmt::format("is an archive compressed with {}; unpack it with `{}`, and read the .sigmf-meta file",
                      packer, command));
    }
  }
}

}  // namespace

std::vector<TarMember> tar_members(const InputFile& file) {
  constexpr int64_t kLongestRecords = 1 << 16;
  std::vector<TarMember> members;
  std::string records;
  for (int64_t position = 0; position < file.size();) {
    const std::string header = text_at(file, position, kBlock);
    if (position > 0 && header[0] == '\0') break;
    if (std::ssize(header) < kBlock || header.compare(257, 5, "ustar") != 0) {
      if (position == 0) refuse_if_compressed(file, header);
      file.refuse("is not a plain tar archive, or is cut off");
    }
    const ByteRange bytes{position + kBlock,
                          parse_integer(record_in(records, "size")).value_or(size_in(header))};
    if (bytes.count < 0 || bytes.count > file.size() - bytes.first) file.refuse("is cut off");
    const char kind = header[156];
    const std::string long_name = record_in(records, "path");
    if (kind == '0' || kind == '\0')
      members.push_back({long_name.empty() ? up_to_null(header.substr(0, 100)) : long_name, bytes});
    records =
        kind == 'x' || kind == 'L' ? text_at(file, bytes.first, std::min(bytes.count, kLongestRecords)) : "";
    if (kind == 'L') records = " path=" + up_to_null(records);
    position = bytes.first + ceil_div(bytes.count, kBlock) * kBlock;
  }
  return members;
}

}  // namespace isokern::detail
