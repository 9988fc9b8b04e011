#pragma once

#include <cstdint>
#include <type_traits>

#include "codegen/register.hpp"
#include "core/dtypes.hpp"

// A value is held in its loaded_type(): on the host as the low bits of a word, and in a kernel as an Id.
namespace isokern::detail {

/// Calls `visitor` with a value of the C++ type that holds `dtype`.
template <class Visitor>
auto visit_loaded(DType dtype, const Visitor& visitor) {
  switch (codegen::loaded_type(dtype)) {
    case DType::boolean: return visitor(bool{});
    case DType::int32: return visitor(int32_t{});
    case DType::uint32: return visitor(uint32_t{});
    case DType::int64: return visitor(int64_t{});
    case DType::uint64: return visitor(uint64_t{});
    case DType::float32: return visitor(float{});
    case DType::float64: return visitor(double{});
    default: refuse_dtype(dtype);
  }
}

/// Values on the host. With InKernel, it lets one template both compute and write code.
struct OnHost {
  using Handle = uint64_t;

  template <class T>
  static T value(Handle bits) {
    if constexpr (std::is_same_v<T, bool>) {
      return bits != 0;
    } else {
      return bit_cast<T>(static_cast<BitsOf<T>>(bits));
    }
  }
  template <class T>
  static Handle handle(T value) {
    return math::constant_bits(value);
  }
};

struct InKernel {
  using Handle = codegen::Id;

  template <class T>
  static math::Register<T> value(Handle id) {
    return math::Register<T>::named(id);
  }
  template <class T>
  static Handle handle(math::Register<T> value) {
    return value.id();
  }
};

}  // namespace isokern::detail
