#pragma once

#include <initializer_list>
#include <span>

#include "isokern/fuse.hpp"

// Fused functions as steps of the library's own operations. They run beside their outputs whatever the
// default device is, stay on the calling thread in an operation on `serial`, and leave last_device() alone.
//
// A function is traced once for each set of dtypes and ranks, and captures no array. Its results are
// converted to the outputs' dtypes. The outputs are on one device, and share no element with the inputs.
namespace isokern::detail {

using InnerFunction = TracedList (*)(std::span<const Traced> arguments);

/// The outputs have the results' shapes. The function has no scan, and reduces only what it computes.
void run_inner(InnerFunction function, std::span<const Argument> arguments, std::span<const Array> outputs);

inline void run_inner(InnerFunction function, std::initializer_list<Argument> arguments,
                      std::initializer_list<Array> outputs) {
  run_inner(function, std::span(arguments), std::span(outputs));
}

/// Gives an element of dtype `to` from the same element of the input alone.
using ElementRule = Traced (*)(const Traced& element, DType to);

/// The short way for one input, which has the output's shape and device. Complex numbers go part by part.
void map_elements(const Array& to, const Array& from, ElementRule rule = nullptr);

}  // namespace isokern::detail
