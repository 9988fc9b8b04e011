#pragma once

#include <cstdint>

#include "isokern/array.hpp"

namespace isokern::detail {

enum class Conversion : uint8_t {
  nonzero,   ///< Integers to uint8.
  positive,  ///< Any dtype to uint8.
  saturate,  ///< Integers to uint16 or int64.
  widen,     ///< Integers or float32 to float64.
  narrow,    ///< float64 to float32.
  wrap,      ///< Integers to other integers, whose low bits they give, or to float32.
  clamp,     ///< Integers of up to 32 bits to narrower ones.
  half,      ///< float32 to float16 or bfloat16, or back.
};

/// The values that `wrap` and `clamp` let through, as int64.
struct CastRange {
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;

  CastRange(Conversion conversion, DType to, DType from);
};

struct ConvertKernels {
  /// The arrays are contiguous, not empty, and on one device. `to` is new, so its last word is its own.
  void (*convert)(Conversion conversion, const Array& to, const Array& from);

  static ConvertKernels cpu();
  static ConvertKernels cuda() { return cpu(); }
  static ConvertKernels jit();
};

}  // namespace isokern::detail
