#pragma once

#include <optional>

#include "isokern/sorting.hpp"
#include "ops/order/keys.hpp"

// Order for the library's own operations. The arrays are contiguous matrices of lines, in the memory of the
// device. They are not empty, share no element, and fit one launch.
namespace isokern::detail::order {

/// What a sort fills: either or both.
struct Sorted {
  std::optional<Array> values{};
  std::optional<Array> indices{};
};

void sort_lines(const Device& device, const Array& lines, const Sorted& sorted,
                Direction direction = Direction::ascending);

/// A new matrix of the lines in ascending order.
Array sorted_lines(const Device& device, const Array& lines);

/// Where each value would go in its own line of `sorted`, which has their dtype. `places` are any integers.
void search_lines(const Array& sorted, const Array& values, Side side, const Array& places);

}  // namespace isokern::detail::order
