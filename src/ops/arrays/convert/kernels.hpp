#pragma once

#include <cstdint>

#include "isokern/array.hpp"

namespace isokern::detail {

enum class Conversion : uint8_t {
  nonzero,        ///< Integers to uint8.
  positive,       ///< Any dtype to uint8.
  saturate,       ///< Integers to uint16 or int64.
  cast_count,     ///< uint64 to a 32- or 64-bit dtype.
  scale_to_byte,  ///< uint64 to uint8, with `largest` at 255.
};

struct ConvertKernels {
  /// The arrays are contiguous, not empty, and on one device, as is `largest` where it is needed.
  void (*convert)(Conversion conversion, const Array& to, const Array& from, const uint64_t* largest);

  static ConvertKernels cpu();
  static ConvertKernels cuda() { return cpu(); }
  static ConvertKernels jit();
};

}  // namespace isokern::detail
