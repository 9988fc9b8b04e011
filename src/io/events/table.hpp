#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/events/buffer.hpp"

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
inline constexpr std::string_view kColumnNames = "t, ts, time or timestamp; x; y; and p, pol, polarity or on";

/// A time unit as the power of ten that makes microseconds of it.
std::optional<int> parse_time_unit(const std::optional<std::string>& unit);

/// Numbers at a regular distance, in any alignment.
struct Field {
  const void* data = nullptr;
  int64_t stride = 0;
  DType dtype{};
  bool is_big_endian = false;
};

struct TableRules {
  /// Unless given, integers are microseconds and floats seconds.
  std::optional<int> time_unit{};
  int64_t time_offset = 0;
  /// A polarity other than -1, 0 or 1 then shows that the columns are in another order.
  bool order_is_assumed = false;
};

inline constexpr std::string_view kBadCoordinate = "is not a whole number from 0 to 65535";
inline constexpr std::string_view kBadTime = "is not a time that 64 bits of microseconds can hold";
inline constexpr std::string_view kBadPolarity =
    "is not -1, 0 or 1; if the columns are not t, x, y, p, give their order";

/// A contiguous host vector of times as int64 microseconds. Throws InvalidArgument if one is bad.
Array to_microseconds(const Array& times, std::optional<int> unit);

/// Appends `count` rows of the fields, which are in the order of the roles. If a value is bad, this returns
/// what is wrong with the first one, whose row counts from `first_row`.
std::optional<std::string> append_rows(EventBuffer& buffer, const std::array<Field, 4>& fields, int64_t count,
                                       int64_t first_row, const TableRules& rules);

}  // namespace isokern::detail
