#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <vector>

#include "core/dtypes.hpp"
#include "isokern/isokern.hpp"
#include "ops/selftest/samples.hpp"

namespace isokern::testing {

using detail::random_array;
using detail::random_flags;

/// Whether shapes, dtypes and bits agree; any NaN matches any other.
::testing::AssertionResult same_bits(const Array& actual, const Array& expected);

/// Numbers as a vector of `dtype`.
Array vector_of(DType dtype, const std::vector<double>& values);

/// Lengths below, at and above each boundary of vectors, warps, tiles and blocks.
std::vector<int64_t> boundary_lengths();

/// Random floats among which are zeros of both signs, infinities and, rarely, NaN.
Array awkward_floats(int64_t length, DType dtype, uint64_t seed);

/// Runs `body` once for each SIMD target that this processor has, or once on a GPU.
void for_each_simd_target(const Device& device, const std::function<void()>& body);

/// The documented results, computed by plain recursion and sharing no code with the library's engines. They
/// keep the input's dtype.
Array model_scan(const Array& input, const ScanOptions& options = {});
Array model_reduce(const Array& input, Op op, std::optional<int> axis = {});

}  // namespace isokern::testing
