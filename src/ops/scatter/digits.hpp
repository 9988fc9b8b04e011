#pragma once

#include <span>

#include "isokern/traced.hpp"
#include "ops/scatter/fixed_point.hpp"

// A FixedPoint's digits in fused functions. All is integer arithmetic, so WebGPU has the same bits.
namespace isokern::detail::scatter {

/// The bits of a float32 or float64 without its sign, as a signed integer.
Traced magnitude_bits(const Traced& value);
int64_t infinity_bits(DType dtype);
/// The exponent of the last place of a float with these magnitude_bits().
int last_place(int64_t bits, DType dtype);
int significant_bits(DType dtype);

/// The digit whose unit is 2^`place`, or 0 for a value that is not finite.
Traced digit_of(const Traced& value, const Traced& place, const Traced& digit_bits);
/// What the value adds to the plane of positive or of negative infinities.
Traced special_of(const Traced& value, const Traced& is_negative_plane);

/// The float32 or float64 that is nearest to the sum of the planes, the first of which has the unit
/// 2^`lowest`.
Traced rounded_sum(std::span<const Traced> planes, const Traced& lowest, const Traced& digit_bits,
                   DType dtype);
/// The same in a tenth of the operations, for the usual case of two planes and float32.
bool is_moderate_pair(const FixedPoint& format, DType result);
Traced rounded_pair(std::span<const Traced> planes, const Traced& lowest, const Traced& digit_bits);
Traced with_specials(const Traced& sum, const Traced& positive, const Traced& negative);

}  // namespace isokern::detail::scatter
