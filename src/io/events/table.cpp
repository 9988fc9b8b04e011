#include "io/events/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr std::string_view kRoles = "txyp";

template <class T>
T value_at(const Field& field, int64_t row) {
  std::array<char, sizeof(T)> bytes;
  std::memcpy(bytes.data(), static_cast<const char*>(field.data) + row * field.stride, sizeof(T));
  if (field.is_big_endian) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

/// Halves round away from zero.
template <class T>
bool to_time(T value, int unit, int64_t& time) {
  const int64_t scale = unit == 6 ? 1'000'000 : (unit == 3 ? 1000 : 1);
  if constexpr (std::is_floating_point_v<T>) {
    const double rounded =
        std::round(static_cast<double>(value) * (unit < 0 ? 1e-3 : static_cast<double>(scale)));
    const bool fits = std::abs(rounded) < 0x1p63;
    time = fits ? static_cast<int64_t>(rounded) : 0;
    return fits;
  } else {
    if (unit >= 0) return !__builtin_mul_overflow(value, scale, &time);
    time = static_cast<int64_t>(value / 1000) + static_cast<int64_t>(value % 1000) / 500;
    return true;
  }
}

template <class T>
bool to_coordinate(T value, uint16_t& coordinate) {
  const auto number = static_cast<double>(value);
  const bool fits = number >= 0 && number <= UINT16_MAX;
  coordinate = fits ? static_cast<uint16_t>(value) : 0;
  return fits && static_cast<T>(coordinate) == value;
}

}  // namespace

ColumnOrder parse_column_order(const std::optional<std::string>& order) {
  const std::string letters = folded(order.value_or(std::string(kRoles)));
  if (!std::ranges::is_permutation(letters, kRoles))
    throw InvalidArgument(
        fmt::format("the column order must have each of t, x, y and p once, as xytp has, not {}",
                    detail::quoted(letters)));
  ColumnOrder positions{};
  std::ranges::transform(kRoles, positions.begin(),
                         [&](char role) { return static_cast<int>(letters.find(role)); });
  return positions;
}

std::optional<Role> role_of(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Role>, 13> kKnown = {{{"t", kT},
                                                                         {"ts", kT},
                                                                         {"time", kT},
                                                                         {"timestamp", kT},
                                                                         {"x", kX},
                                                                         {"xs", kX},
                                                                         {"y", kY},
                                                                         {"ys", kY},
                                                                         {"p", kP},
                                                                         {"ps", kP},
                                                                         {"pol", kP},
                                                                         {"polarity", kP},
                                                                         {"on", kP}}};
  const std::string lower = folded(name);
  const auto* found = std::ranges::find_if(kKnown, [&](const auto& known) { return known.first == lower; });
  return found != kKnown.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<ColumnOrder> find_columns(std::span<const std::string> names) {
  ColumnOrder positions = {-1, -1, -1, -1};
  for (int position = 0; position < std::ssize(names); ++position) {
    const std::optional<Role> role = role_of(names[position]);
    if (role && std::exchange(positions.at(*role), position) >= 0) return {};
  }
  return std::ranges::min(positions) >= 0 ? std::optional(positions) : std::nullopt;
}

std::string fault_of(Role role, const TableRules& rules) {
  if (role == kT) {
    return fmt::format("is not a time that 64 bits of microseconds can hold; if it is in another unit, {}",
                       kGiveTimeUnit);
  }
  if (role == kP && !rules.order_is_assumed) return "is no number";
  return fmt::format("is not {}{}", role == kP ? "-1, 0 or 1" : "a whole number from 0 to 65535",
                     rules.order_is_assumed ? kGiveOrder : "");
}

std::optional<std::string> append_rows(EventBuffer& buffer, const std::array<Field, 4>& fields, int64_t count,
                                       int64_t first_row, const TableRules& rules) {
  for (const Role role : {kT, kX, kY, kP}) {
    if (const DType dtype = fields.at(role).dtype; is_half(dtype) || is_complex(dtype))
      return fmt::format("{} must be integers, float32 or float64, not {}", kRoles[role], dtype_name(dtype));
  }
  const EventSink sink = buffer.reserve(count);
  std::optional<std::string> problem;
  const auto convert = [&](Role role, const auto& rule) {
    const Field field = fields.at(role);
    visit_dtype(field.dtype, [&]<class T>(T) {
      int64_t row = 0;
      for (const int64_t end = count; row < end && rule(value_at<T>(field, row), row);) ++row;
      if (row < count)
        problem = fmt::format("row {}: {} {} {}", first_row + row, kRoles[role], value_at<T>(field, row),
                              fault_of(role, rules));
      count = row;
    });
  };
  const int unit = rules.time_unit.value_or(guessed_time_unit(!is_float(fields[kT].dtype)));
  with_standard_floats([&] {
    convert(kT, [=, offset = rules.time_offset](auto value, int64_t row) {
      int64_t time = 0;
      return to_time(value, unit, time) && !__builtin_add_overflow(time, offset, sink.t + row);
    });
    convert(kX, [=](auto value, int64_t row) { return to_coordinate(value, sink.x[row]); });
    convert(kY, [=](auto value, int64_t row) { return to_coordinate(value, sink.y[row]); });
    const bool is_strict = rules.order_is_assumed;
    convert(kP, [=](auto value, int64_t row) {
      const double magnitude = std::abs(static_cast<double>(value));
      sink.p[row] = value > 0 ? 1 : 0;
      return is_strict ? magnitude == 0 || magnitude == 1 : magnitude >= 0;
    });
  });
  buffer.keep(count);
  return problem;
}

std::string number_as_text(const void* number, DType dtype) {
  std::string text;
  visit_dtype(dtype, [&]<class T>(T) { text = fmt::format("{}", +value_at<T>({number}, 0)); });
  return text;
}

Array to_microseconds(const Array& times, std::optional<int> unit) {
  if (times.rank() != 1)
    throw InvalidArgument(
        fmt::format("the times must be a vector, not of shape {}", format_shape(times.shape())));
  const uint8_t zero = 0;
  const Field zeros{&zero, 0, DType::uint8};
  EventBuffer buffer(times.size());
  const Field field{times.raw_data(), itemsize(times.dtype()), times.dtype()};
  if (const auto problem = append_rows(buffer, {field, zeros, zeros, zeros}, times.size(), 0, {unit}))
    throw InvalidArgument(*problem);
  TimeUnitCheck check(guessed_time_unit(!is_float(times.dtype())));
  check.add({buffer.rows().t, static_cast<size_t>(buffer.size())});
  if (const auto doubt = check.doubt(); doubt && !unit) throw InvalidArgument("the vector " + *doubt);
  return buffer.events({1, 1}).t();
}

}  // namespace isokern::detail
