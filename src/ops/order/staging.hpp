#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "core/cost.hpp"
#include "isokern/detail/function_ref.hpp"
#include "ops/output.hpp"

// How the operands of sorts and selections reach the contiguous arrays on one device that kernels take.
namespace isokern::detail::order {

/// The GPU of the first, or else where the second is.
inline const Device& home_of(const Array& first, const Array& second) {
  return first.device().is_gpu() ? first.device() : second.device();
}

inline Array flattened(const Array& array) {
  return array.rank() == 1 ? array : array.contiguous().reshape({array.size()});
}

/// Has `work` fill the caller's `out`, once it is checked, or else new arrays on `home`.
std::vector<Array> fill_results(std::string_view operation, std::span<const Array> out,
                                std::span<const ArraySpec> results, const Array& input,
                                FunctionRef<void(std::span<const Array>)> work);

/// Has `work` fill `output`, or a stand-in if that is not contiguous or not in the device's memory.
void fill_on(const Device& device, const Array& output, FunctionRef<void(const Array&)> work);

/// Throws InvalidArgument for a line that is too long to sort.
void expect_sortable(std::string_view operation, int64_t length);

/// Of sorting the lines of `length` that make up `input`.
Work sort_work(const Array& input, int64_t length, int64_t result_bytes);

/// Calls `work` on matrices that hold some of the lines along the last axis, and the same lines of each
/// result. Lines that must be copied for that go half at a time at most, to bound the memory. A result may be
/// `lines` itself.
void for_each_group(const Device& device, const Array& lines, std::initializer_list<Array> results,
                    FunctionRef<void(const Array&, std::span<const Array>)> work);

}  // namespace isokern::detail::order
