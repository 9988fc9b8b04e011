#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/cost.hpp"
#include "isokern/array.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/copula/kernels/kernels.hpp"
#include "ops/output.hpp"

// What the fronts of the copula operations share.
namespace isokern::detail {

/// These checks throw InvalidArgument: `clip_eps` must lie between 0 and 0.5, and no array may be complex.
Clip clip_of(std::string_view operation, double clip_eps, DType dtype = DType::float64);
void expect_real(std::string_view operation, const ArraySpec& array);
void expect_same_shape(std::string_view operation, const ArraySpec& first, const ArraySpec& second);
void expect_two_vectors(std::string_view operation, const ArraySpec& first, const ArraySpec& second);
/// The number of columns of a table, or 1 for a vector.
int64_t checked_width(std::string_view operation, const ArraySpec& table);

/// Contiguous, in float32 or float64.
Array real_numbers(const Array& array, DType dtype = DType::float64);

/// A view of a table's columns, or of a vector, as the rows of a matrix.
Array column_view(const Array& table);

/// The same, contiguous and in float64.
Array columns_of(const Array& table);

/// Two float64 matrices of one row as one of two, in the device's memory.
Array joined_columns(const Array& first, const Array& second, const Device& device);

/// The stable order of some numbers on the host, with NaN last.
std::vector<int64_t> rows_in_order(std::span<const double> values);

/// Sets every number of a float64 matrix, on its own device.
void fill_matrix(const Array& matrix, double value);

/// The device for work in float64.
Device wide_device(const std::optional<Device>& requested, const Device& home, const Work& work = {});

/// A few host values where a device's kernels can read them. On the CPU they are not copied.
template <class T>
std::shared_ptr<T> uploaded(const Device& device, std::span<const T> values) {
  if (!device.is_gpu()) return {std::shared_ptr<void>(), const_cast<T*>(values.data())};
  auto copy = scratch<T>(device, std::max<int64_t>(std::ssize(values), 1));
  transfer(device, copy.get(), Device(), values.data(), values.size_bytes());
  return copy;
}

}  // namespace isokern::detail
