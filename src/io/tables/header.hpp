#pragma once

#include "io/tables/head.hpp"

namespace isokern::detail {

struct TableHeader {
  std::vector<std::string> names{};  ///< Empty if there is no header.
  int64_t first_line = 0;            ///< Of the data.
  int64_t doubtful_line = 0;         ///< That of the names, if other lines could have been taken for them.
};

/// Tells titles, names and data apart. A line with the `expected` names is the header, even if they are
/// numbers.
TableHeader header_of(const TableHead& head, std::span<const std::string> expected);

}  // namespace isokern::detail
