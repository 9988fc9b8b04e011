#include "ops/scalar_bits.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <utility>

#include "core/dtypes.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

template <class T, class Given>
bool can_hold(Given value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isinf(static_cast<T>(value)) == std::isinf(value);
  } else if constexpr (std::is_floating_point_v<Given>) {
    const double limit = std::ldexp(1.0, std::numeric_limits<T>::digits);
    return value == std::trunc(value) && value < limit && value >= (std::is_signed_v<T> ? -limit : 0.0);
  } else {
    return std::in_range<T>(value);
  }
}

}  // namespace

uint64_t scalar_bits(std::string_view operation, std::string_view role, const Scalar& number, DType dtype) {
  const auto convert = [&](auto given) {
    return visit_dtype(dtype, [&]<class T>(T) -> uint64_t {
      if (!can_hold<T>(given)) {
        throw InvalidArgument(
            fmt::format("{}: {} cannot hold {} {}", operation, dtype_name(dtype), role, given));
      }
      if constexpr (std::is_floating_point_v<T>) return bit_cast<BitsOf<T>>(static_cast<T>(given));
      return static_cast<uint64_t>(static_cast<T>(given));
    });
  };
  uint64_t bits = 0;
  with_standard_floats([&] { bits = std::visit(convert, number.value()); });
  return bits;
}

}  // namespace isokern::detail
