#pragma once

#include "ops/fuse/inner.hpp"

namespace isokern::detail {

/// A product of floats is kept as a mantissa and a *scale*, so that it overflows or underflows only at the
/// end. The scale is an int64: twice the exponent, plus 1 if a segment starts within the product. A product
/// of integers has one too, for the segments.
///
/// Each number is one or two *parts*, which are followed by its *tag* if it has one.
enum class Tag : uint8_t { none, head, scale };

/// What a kernel makes of a chain: an earlier product, then some factors.
enum class Yield : uint8_t {
  total,     ///< That of the factors alone, with its scale.
  last,      ///< The earlier product times that, likewise.
  prefixes,  ///< The same after each factor.
  elements,  ///< Those as plain numbers.
};

/// Its arguments are the earlier product with its scale, and then the factors.
InnerFunction chain_kernel(int parts, Tag tag, Yield yield);

/// From a number with its scale to a plain one.
InnerFunction unscaling_kernel();

}  // namespace isokern::detail
