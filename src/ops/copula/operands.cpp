#include "ops/copula/operands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"

namespace isokern::detail {

Clip clip_of(std::string_view operation, double clip_eps, DType dtype) {
  Clip clip{};
  with_standard_floats([&] {
    if (!(clip_eps > 0 && clip_eps < 0.5)) {
      throw InvalidArgument(
          fmt::format("{}: clip_eps must lie between 0 and 0.5, not {}", operation, clip_eps));
    }
    // The upper bound is 1 - clip_eps as the working type holds it, but below 1.
    if (dtype == DType::float32) {
      const double least = std::max(clip_eps, 0x1p-23);
      clip = {static_cast<float>(least), 1 - static_cast<float>(1 - least)};
    } else {
      clip = {std::max(clip_eps, 1e-300), std::max(1 - (1 - clip_eps), 0x1p-53)};
    }
  });
  return clip;
}

void expect_real(std::string_view operation, const ArraySpec& array) {
  if (is_complex(array.dtype))
    throw InvalidArgument(fmt::format("{}: needs real numbers, not {}", operation, dtype_name(array.dtype)));
}

void expect_same_shape(std::string_view operation, const ArraySpec& first, const ArraySpec& second) {
  if (first.shape != second.shape) {
    throw InvalidArgument(fmt::format("{}: the arguments must have the same length and shape, not {} and {}",
                                      operation, format_shape(first.shape), format_shape(second.shape)));
  }
  expect_real(operation, first);
  expect_real(operation, second);
}

void expect_two_vectors(std::string_view operation, const ArraySpec& first, const ArraySpec& second) {
  expect_same_shape(operation, first, second);
  if (first.rank() != 1) {
    throw InvalidArgument(
        fmt::format("{}: needs two vectors, not the shape {}", operation, format_shape(first.shape)));
  }
  checked_width(operation, first);
}

int64_t checked_width(std::string_view operation, const ArraySpec& table) {
  if (table.rank() != 1 && table.rank() != 2) {
    throw InvalidArgument(fmt::format("{}: needs a vector or a table of rows and columns, not the shape {}",
                                      operation, format_shape(table.shape)));
  }
  if (table.shape[0] >= kMostJobNumbers) {
    throw InvalidArgument(
        fmt::format("{}: {} rows are past the limit of {}", operation, table.shape[0], kMostJobNumbers - 1));
  }
  expect_real(operation, table);
  return table.rank() == 1 ? 1 : table.shape[1];
}

Array real_numbers(const Array& array, DType dtype) {
  return dtype == DType::float32 ? narrowed(array) : widened(array);
}

Array column_view(const Array& table) {
  return table.rank() == 1 ? table.contiguous().reshape({1, table.size()}) : table.moveaxis(0, 1);
}

Array columns_of(const Array& table) { return real_numbers(column_view(table)); }

Array joined_columns(const Array& first, const Array& second, const Device& device) {
  Array both = Array::empty({2, first.size()}, DType::float64, memory_of(device));
  copy(both.slice(0, 1), first);
  copy(both.slice(1, 2), second);
  return both;
}

std::vector<int64_t> rows_in_order(std::span<const double> values) {
  std::vector<int64_t> rows(values.size());
  const Shape shape{1, std::ssize(values)};
  if (values.empty()) return rows;
  order::sort_lines(Device("serial"), Array::wrap(const_cast<double*>(values.data()), shape, DType::float64),
                    {.indices = Array::wrap(rows.data(), shape, DType::int64)});
  return rows;
}

void fill_matrix(const Array& matrix, double value) {
  const InnerFunction constant = [](std::span<const Traced> given) -> TracedList {
    return {given[0] + (arange(given[1]).expand_dims(1) * 0 + arange(given[2]) * 0).astype(DType::float64)};
  };
  const Array filled = Array::empty(matrix.shape(), DType::float64, matrix.device());
  run_inner(constant, {value, matrix.shape()[0], matrix.shape()[1]}, {filled});
  copy(matrix, filled);
}

Device wide_device(const std::optional<Device>& requested, const Device& home, const Work& work) {
  return choose_device(requested, home, {.fp64 = true, .work = work});
}

}  // namespace isokern::detail
