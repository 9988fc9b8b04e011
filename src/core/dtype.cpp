#include "isokern/dtype.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {

std::string_view dtype_name(DType dtype) { return detail::info_of(dtype).name; }

DType parse_dtype(std::string_view name) {
  std::array<std::string_view, detail::kDTypes.size()> names;
  std::ranges::transform(detail::kDTypes, names.begin(), &detail::DTypeInfo::name);
  return detail::kDTypes.at(detail::find_choice("dtype", name, names)).dtype;
}

int64_t itemsize(DType dtype) { return detail::info_of(dtype).bytes; }

DType result_type(DType a, DType b) {
  using enum detail::DTypeKind;
  if (detail::info_of(b).kind < detail::info_of(a).kind) std::swap(a, b);
  const detail::DTypeInfo& lower = detail::info_of(a);
  const detail::DTypeInfo& higher = detail::info_of(b);
  if (a == b || lower.kind == boolean) return b;
  if (detail::is_half(a) && detail::is_half(b)) return DType::float32;
  if (lower.kind == higher.kind) return lower.bytes > higher.bytes ? a : b;
  if (higher.kind == unsigned_integer)
    return dtype_holding(signed_integer, std::max(lower.bytes, 2 * higher.bytes)).value_or(DType::float64);
  // A float holds the integers of half its size.
  const int64_t part_bytes = detail::is_integral(a) ? 2 * lower.bytes : lower.bytes;
  const int64_t bytes = higher.kind == complex ? 2 * part_bytes : part_bytes;
  if (bytes <= higher.bytes) return b;
  return dtype_holding(higher.kind, bytes)
      .value_or(higher.kind == complex ? DType::complex128 : DType::float64);
}

void detail::refuse_dtype(DType dtype) {
  throw InvalidArgument(
      fmt::format("the dtype {} is not supported here; {}", dtype_name(dtype),
                  is_complex(dtype) ? "take the real or the imaginary parts" : "convert to float32"));
}

}  // namespace isokern
