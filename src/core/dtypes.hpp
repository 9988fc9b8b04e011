#pragma once

#include <cstdint>
#include <type_traits>

#include "isokern/dtype.hpp"

namespace isokern::detail {

inline bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

/// The type of a complex number's parts; any other dtype itself.
inline DType part_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

/// The complex type with the precision of a float or complex dtype.
inline DType complex_dtype(DType dtype) {
  return part_dtype(dtype) == DType::float32 ? DType::complex64 : DType::complex128;
}

/// Throws InvalidArgument.
[[noreturn]] void refuse_complex(DType dtype);

/// Calls `visitor` with a value of the C++ type that stores `dtype`. Booleans are read as bytes,
/// since files and other libraries may hold any non-zero byte for true. Complex dtypes are refused.
template <class Visitor>
auto visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return visitor(uint8_t{});
    case DType::int8: return visitor(int8_t{});
    case DType::int16: return visitor(int16_t{});
    case DType::uint16: return visitor(uint16_t{});
    case DType::int32: return visitor(int32_t{});
    case DType::uint32: return visitor(uint32_t{});
    case DType::int64: return visitor(int64_t{});
    case DType::uint64: return visitor(uint64_t{});
    case DType::float32: return visitor(float{});
    case DType::complex64:
    case DType::complex128: refuse_complex(dtype);
    case DType::float64: break;
  }
  return visitor(double{});
}

/// The same for a dtype that is known to be a float.
template <class Visitor>
void visit_float(DType dtype, const Visitor& visitor) {
  if (dtype == DType::float32) return visitor(float{});
  visitor(double{});
}

inline bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

inline bool is_signed(DType dtype) {
  return visit_dtype(dtype, [](auto value) { return std::is_signed_v<decltype(value)>; });
}

}  // namespace isokern::detail
