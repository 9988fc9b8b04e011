#pragma once

#include <cstdint>
#include <type_traits>

#include "isokern/detail/portability.hpp"
#include "isokern/dtype.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

/// The type of a traced value. A weak one is that of a plain number, which takes the dtype of an array of its
/// own kind or a higher one, as Python's numbers do in NumPy 2.
struct ValueType {
  DType dtype = DType::float32;
  bool is_weak = false;

  bool operator==(const ValueType&) const = default;
};

/// A number on the host. Narrow integers are extended to 32 bits.
struct Number {
  ValueType type;
  uint64_t bits = 0;

  template <class T>
  static Number weak(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      return {{dtype_of<T>(), true}, bit_cast<BitsOf<T>>(value)};
    } else {
      const bool is_huge = std::is_unsigned_v<T> && static_cast<int64_t>(value) < 0;
      const DType dtype = std::is_same_v<T, bool> ? DType::boolean : (is_huge ? DType::uint64 : DType::int64);
      return {{dtype, true}, static_cast<uint64_t>(value)};
    }
  }
};

}  // namespace isokern::detail

#pragma GCC visibility pop
