#include "io/events/column_names.hpp"

#include <regex>

#include "core/text.hpp"
#include "io/events/table.hpp"
#include "io/text_rows.hpp"

namespace isokern::detail {

ColumnNames::ColumnNames(std::string_view line) : separator(separator_of(line)) {
  // std::regex recurses for each character.
  constexpr size_t kLongest = 2000;
  static const std::regex space_before_unit(R"( +([\[(]))");
  static const std::regex with_unit(R"((\w+?)[_\[(](s|sec|seconds|ms|us|)"
                                    "\u00b5s|\u03bcs"
                                    R"(|ns|px|pixels?)[\])]?)");
  if (line.size() > kLongest) return;
  const std::string text = std::regex_replace(std::string(line), space_before_unit, "$1");
  std::vector<std::string_view> fields;
  split_by(separator, text, 4, fields);
  for (const std::string_view field : fields) {
    std::string& name = names.emplace_back(folded(field));
    std::smatch match;
    if (!std::regex_match(name, match, with_unit)) continue;
    const std::string unit = match.str(2);
    name = match.str(1);
    if (role_of(name) == kT && unit[0] != 'p')
      time_unit = parse_time_unit(unit[0] == 's' ? "s" : (unit.size() > 2 ? "us" : unit));
  }
}

}  // namespace isokern::detail
