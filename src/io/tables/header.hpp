#pragma once

#include "io/tables/head.hpp"

namespace isokern::detail {

/// The lines of a text table that come before its data.
struct TableHeader {
  std::vector<const TableHead::Line*> lines{};  ///< Titles, comments, names and units.
  std::vector<std::string> names{};             ///< Empty if no line has them.
  const TableHead::Line* names_line = nullptr;
  bool has_rivals = false;  ///< Whether other lines could have been taken for the names.
  bool has_data = false;

  // Of a header with two levels, such as fields and tickers; else empty.
  std::vector<std::string> long_names{};  ///< Such as "AAPL Close".
  std::vector<std::string> fields{};      ///< Such as "Close".
  std::string closing_field{};            ///< Its columns are named by their tickers alone.

  int64_t last_line() const { return lines.empty() ? 0 : lines.back()->number; }
};

/// Tells titles, names and data apart.
TableHeader header_of(const TableHead& head);

/// Whether a line that was cut into these `names` is more like "Low pass, 3 taps".
bool is_sentence(std::string_view text, std::span<const std::string> names);

std::vector<std::string> names_in(char separator, std::string_view text);

/// A line or a comment as names, whatever separates them. A unit in brackets stays with its name.
std::vector<std::string> loose_names_in(std::string_view text);

}  // namespace isokern::detail
