#include "io/events/aedat_header.hpp"

#include <fmt/format.h>

#include <array>

#include "core/text.hpp"

namespace isokern::detail {
namespace {

/// jAER writes all its settings there.
constexpr int64_t kLongestAedatHeader = 16 << 20;

/// Data may begin with "#" too, but it does not go on as text.
bool is_aedat_line(std::string_view line) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t' && byte != '\r'; };
  return line.starts_with('#') && std::ranges::none_of(line, is_control);
}

}  // namespace

std::vector<std::string> read_aedat_lines(InputFile& file, std::string_view version) {
  // A shorter line may be a record: one whose address starts with the bytes "#" and a line feed.
  constexpr size_t kRecordBytes = 8;
  std::vector<std::string> lines;
  std::string text;
  size_t start = 0;
  while (lines.empty() || !is_among(lines.back(), {"end of ascii header", "!end-header"})) {
    const size_t end = text.find('\n', start);
    const std::string_view line = std::string_view(text).substr(start, end - start);
    const bool is_text = is_aedat_line(line);
    if (end == std::string::npos && (is_text || line.empty())) {
      if (std::ssize(text) >= kLongestAedatHeader)
        file.refuse(fmt::format("has a header past the limit of {}", format_bytes(kLongestAedatHeader)));
      const std::string more = file.read_text(std::max<int64_t>(std::ssize(text), 4096));
      if (more.empty() && is_text) file.refuse("is cut off in its header");
      if (more.empty()) break;
      text += more;
      continue;
    }
    const bool may_be_record =
        line.size() < kRecordBytes && !line.ends_with('\r') && end + 1 < text.size() && text[end + 1] != '#';
    if (!is_text || may_be_record) break;
    lines.push_back(folded(line.substr(1)));
    start = end + 1;
  }
  file.seek(static_cast<int64_t>(start));
  if (lines.empty() || !lines[0].starts_with("!aer-dat"))
    file.refuse("does not start as AEDAT 2, 3.1 or 4 does; if it is AEDAT 1, convert it with jAER or DV");
  if (const std::string_view found = std::string_view(lines[0]).substr(8); found != version)
    file.refuse(
        fmt::format("is AEDAT {}, and only 2.0, 3.1 and 4.0 can be read; convert it with iniVation's DV",
                    detail::quoted(found)));
  lines.erase(lines.begin());
  return lines;
}

std::optional<AedatCamera> aedat_camera(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, AedatCamera>, 9> kCameras = {
      {{"dvs128", {{128, 128}, false}},
       {"tmpdiff128", {{128, 128}, false}},
       {"davis128", {{128, 128}, true}},
       {"davis208", {{208, 192}, true}},
       {"davis240", {{240, 180}, true}},
       {"sbret10", {{240, 180}, true}},
       {"sbret2", {{240, 180}, true}},
       {"davis346", {{346, 260}, true}},
       {"davis640", {{640, 480}, true}}}};
  name = trimmed(name.substr(name.rfind('.') + 1));
  // Such a pair marks its right eye with the bit that means a trigger otherwise.
  if (name.find("stereo") != std::string_view::npos) return {};
  for (const auto& [start, camera] : kCameras) {
    if (name.starts_with(start)) return camera;
  }
  return {};
}

}  // namespace isokern::detail
