#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// What one cell of a spreadsheet holds.
namespace isokern::detail {

constexpr std::string_view kDigits = "0123456789";

/// Takes the leading `characters` off `text`, and returns them.
std::string_view take_run(std::string_view& text, std::string_view characters);

enum class CellKind : uint8_t { missing, number, date, word, garbled };

/// A number is one under either decimal mark.
CellKind kind_of_cell(std::string_view cell);

/// `mark` is the decimal point or comma. Thousands may be grouped, % divides by 100, and a currency is
/// ignored.
std::optional<double> number_in(std::string_view cell, char mark);

/// For telling a table's layout, before its mark is known.
std::optional<double> number_under_either_mark(std::string_view cell);

/// Such as #N/A, #WERT! or ####.
bool is_spreadsheet_error(std::string_view cell);

}  // namespace isokern::detail
