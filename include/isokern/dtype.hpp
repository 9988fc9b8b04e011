#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)

namespace isokern {

/// The type of an array's elements. Saved states hold these numbers, so new ones go at the end.
enum class DType : uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
  float16,
  bfloat16
};

/// NumPy's name for the type, such as "float32".
std::string_view dtype_name(DType dtype);

/// The type with NumPy's name `name`; throws InvalidArgument if there is none.
DType parse_dtype(std::string_view name);

/// The bytes in one element.
int64_t itemsize(DType dtype);

/// The dtype that NumPy gives the sum of two arrays. bfloat16 counts as float16 does, and the two together
/// give float32.
DType result_type(DType a, DType b);

namespace detail {

/// Matches std::complex, without the cost of its header.
template <class T>
concept ComplexNumber = std::is_floating_point_v<typename T::value_type> && requires(T z) { z.imag(); };

}  // namespace detail

/// The DType of the C++ type `T`.
template <class T>
constexpr DType dtype_of() {
  static_assert(detail::ComplexNumber<T> ? sizeof(T) <= 16 : std::is_arithmetic_v<T> && sizeof(T) <= 8,
                "arrays hold bool, integers, float, double or std::complex of those two");
  constexpr bool kSigned = std::is_signed_v<T>;
  if (detail::ComplexNumber<T>) return sizeof(T) == 8 ? DType::complex64 : DType::complex128;
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return DType::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::float32 : DType::float64;
  if (sizeof(T) == 1) return kSigned ? DType::int8 : DType::uint8;
  if (sizeof(T) == 2) return kSigned ? DType::int16 : DType::uint16;
  if (sizeof(T) == 4) return kSigned ? DType::int32 : DType::uint32;
  return kSigned ? DType::int64 : DType::uint64;
}

}  // namespace isokern

#pragma GCC visibility pop
