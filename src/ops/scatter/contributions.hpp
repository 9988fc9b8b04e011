#pragma once

#include <optional>
#include <string_view>

#include "isokern/scatter.hpp"
#include "ops/output.hpp"
#include "ops/scatter/fixed_point.hpp"

namespace isokern::detail::scatter {

/// Of the bits that are set in some floats: the exponent of the lowest, at most, and that just past the
/// highest.
struct Places {
  int lowest = 0;
  int end = 0;
  bool has_specials = false;
};

/// What goes to the cells, checked, contiguous and in the memory of the device.
struct Contributions {
  Device device;
  /// A vector of int32 or int64.
  Array index;
  /// A row of int32, int64, float32 or float64 for each index. Without them, each adds 1.
  Array values;
  bool has_values = false;
  int64_t size = 0;

  /// Throws InvalidArgument for the first bad index. The values have the index's axes, and then any more.
  Contributions(std::string_view operation, const Device& on, const Array& indices,
                const std::optional<Array>& terms, int64_t cells);

  int64_t rows() const { return index.size(); }
  int64_t width() const { return has_values ? values.shape()[1] : 1; }
  bool has_floats() const;
  /// On the CPU, this and format_for() read all values.
  Places places() const;

  /// With as few planes as so many values in one cell allow. Most digits are then in the last.
  FixedPoint format_for(int64_t most_in_cell) const;

 private:
  /// A GPU finds them along with bad indices, which saves a wait.
  std::optional<Places> places_;
};

/// The result of scatter_add(). Throws InvalidArgument for what does not fit.
ArraySpec scattered_spec(std::string_view operation, const ArraySpec& index, const ArraySpec& values,
                         int64_t size, std::optional<DType> dtype);
/// The values with the index's axes and as real numbers, and converted where the result's dtype needs that.
Array terms_for(const Array& index, const Array& values, DType result);

void expect_integers(std::string_view operation, std::string_view role, const ArraySpec& array);

}  // namespace isokern::detail::scatter
