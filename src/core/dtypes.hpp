#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "isokern/dtype.hpp"

namespace isokern::detail {

enum class DTypeKind : uint8_t { boolean, signed_integer, unsigned_integer, floating, complex };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  int64_t bytes;
  DTypeKind kind;
  std::string_view numpy_code;  ///< Empty where NumPy has no such type.
  uint8_t dlpack_code;
};

inline constexpr auto kDTypes = std::to_array<DTypeInfo>({
    {DType::boolean, "bool", 1, DTypeKind::boolean, "b1", 6},
    {DType::int8, "int8", 1, DTypeKind::signed_integer, "i1", 0},
    {DType::uint8, "uint8", 1, DTypeKind::unsigned_integer, "u1", 1},
    {DType::int16, "int16", 2, DTypeKind::signed_integer, "i2", 0},
    {DType::uint16, "uint16", 2, DTypeKind::unsigned_integer, "u2", 1},
    {DType::int32, "int32", 4, DTypeKind::signed_integer, "i4", 0},
    {DType::uint32, "uint32", 4, DTypeKind::unsigned_integer, "u4", 1},
    {DType::int64, "int64", 8, DTypeKind::signed_integer, "i8", 0},
    {DType::uint64, "uint64", 8, DTypeKind::unsigned_integer, "u8", 1},
    {DType::float32, "float32", 4, DTypeKind::floating, "f4", 2},
    {DType::float64, "float64", 8, DTypeKind::floating, "f8", 2},
    {DType::complex64, "complex64", 8, DTypeKind::complex, "c8", 5},
    {DType::complex128, "complex128", 16, DTypeKind::complex, "c16", 5},
    {DType::float16, "float16", 2, DTypeKind::floating, "f2", 2},
    {DType::bfloat16, "bfloat16", 2, DTypeKind::floating, "", 4},
});
static_assert(std::ranges::all_of(kDTypes, [](const DTypeInfo& row) {
  return &row == &kDTypes.at(static_cast<size_t>(row.dtype));
}));

constexpr const DTypeInfo& info_of(DType dtype) { return kDTypes.at(static_cast<size_t>(dtype)); }

/// The first dtype whose row `matches`.
template <class Matches>
constexpr std::optional<DType> find_dtype(const Matches& matches) {
  for (const DTypeInfo& row : kDTypes) {
    if (matches(row)) return row.dtype;
  }
  return std::nullopt;
}

/// The smallest dtype of a kind that has at least so many bytes.
constexpr std::optional<DType> dtype_holding(DTypeKind kind, int64_t bytes) {
  std::optional<DType> smallest;
  for (const DTypeInfo& row : kDTypes) {
    if (row.kind == kind && row.bytes >= bytes && (!smallest || row.bytes < info_of(*smallest).bytes))
      smallest = row.dtype;
  }
  return smallest;
}

/// Real floats of any width.
inline bool is_float(DType dtype) { return info_of(dtype).kind == DTypeKind::floating; }
/// float16 or bfloat16, which are stored but never computed in.
inline bool is_half(DType dtype) { return is_float(dtype) && info_of(dtype).bytes == 2; }
inline bool is_complex(DType dtype) { return info_of(dtype).kind == DTypeKind::complex; }
/// Integers and bool.
inline bool is_integral(DType dtype) { return !is_float(dtype) && !is_complex(dtype); }
inline bool is_signed(DType dtype) {
  return !is_integral(dtype) || info_of(dtype).kind == DTypeKind::signed_integer;
}

/// The type of a complex number's parts; any other dtype itself.
inline DType part_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

/// The complex type with the precision of a float or complex dtype.
inline DType complex_dtype(DType dtype) { return result_type(dtype, DType::complex64); }

/// Throws InvalidArgument, for a dtype that some code has no arithmetic for.
[[noreturn]] void refuse_dtype(DType dtype);

/// Calls `visitor` with a value of the C++ type that stores `dtype`. Booleans are read as bytes, since files
/// and other libraries may hold any non-zero byte for true. Halves and complex dtypes are refused.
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
    case DType::float64: return visitor(double{});
    case DType::complex64:
    case DType::complex128:
    case DType::float16:
    case DType::bfloat16: break;
  }
  refuse_dtype(dtype);
}

/// The same for float32 and float64 alone.
template <class Visitor>
void visit_float(DType dtype, const Visitor& visitor) {
  if (dtype == DType::float32) return visitor(float{});
  if (dtype == DType::float64) return visitor(double{});
  refuse_dtype(dtype);
}

}  // namespace isokern::detail
