#pragma once

#include <span>

#include "core/dtypes.hpp"
#include "isokern/array.hpp"
#include "isokern/detail/threads.hpp"

// Loops over the real numbers of a contiguous host array of floats or complex numbers.
namespace isokern::detail {

/// Calls `visit` with a span of them, in the standard floating-point mode.
template <class Visit>
void visit_parts(const Array& array, const Visit& visit) {
  visit_float(part_dtype(array.dtype()), [&]<class T>(T) {
    with_standard_floats(
        [&] { visit(std::span(static_cast<T*>(array.raw_data()), array.size_bytes() / sizeof(T))); });
  });
}

}  // namespace isokern::detail
