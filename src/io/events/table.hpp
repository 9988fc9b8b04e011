#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/events/buffer.hpp"
#include "io/events/time_unit.hpp"

// Events as a table of numbers, as NumPy, HDF5 and text hold them.
namespace isokern::detail {

enum Role : uint8_t { kT, kX, kY, kP };

/// For each role, the position of its column.
using ColumnOrder = std::array<int, 4>;

/// From text such as "xytp"; "txyp" if there is none.
ColumnOrder parse_column_order(const std::optional<std::string>& order);

std::optional<Role> role_of(std::string_view name);

/// None unless every role has one column among the `names`.
std::optional<ColumnOrder> find_columns(std::span<const std::string> names);
inline constexpr std::string_view kColumnNames =
    "t, ts, time or timestamp; x or xs; y or ys; and p, ps, pol, polarity or on";

/// Numbers at a regular distance, in any alignment.
struct Field {
  const void* data = nullptr;
  int64_t stride = 0;
  DType dtype{};
  bool is_big_endian = false;
};

/// One real number that is no half, as a sensor's side may be stored. A whole float has no point.
std::string number_as_text(const void* number, DType dtype);

/// Of the columns in the NumPy files that we write, which hold microseconds whatever their size.
inline constexpr std::array kOwnColumnDtypes = {DType::int64, DType::uint16, DType::uint16, DType::int8};

struct TableRules {
  /// Unless given, it is guessed from the dtype.
  std::optional<int> time_unit{};
  int64_t time_offset = 0;
  /// A polarity other than -1, 0 or 1 then shows that the columns are in another order.
  bool order_is_assumed = false;
  /// Whether it has the header that we write.
  bool may_be_ours = false;
};

inline constexpr std::string_view kGiveOrder =
    "; if the columns are not t, x, y, p, give their order (--order)";

/// What is wrong with a value that cannot play its role, and what may mend it.
std::string fault_of(Role role, const TableRules& rules);

/// A contiguous host vector of times as int64 microseconds. Throws InvalidArgument if one is bad, or if
/// their unit is in doubt.
Array to_microseconds(const Array& times, std::optional<int> unit);

/// Appends `count` rows of the fields, which are in the order of the roles. If a value is bad, this returns
/// what is wrong with the first one, whose row counts from `first_row`.
std::optional<std::string> append_rows(EventBuffer& buffer, const std::array<Field, 4>& fields, int64_t count,
                                       int64_t first_row, const TableRules& rules);

}  // namespace isokern::detail
