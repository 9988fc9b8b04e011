#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

// Templates that differ under nvcc live in an inline namespace of their own, so that one program
// may hold both kinds of translation unit.
#ifdef __CUDACC__
#define ISOKERN_FUNCTION __host__ __device__
#define ISOKERN_COMPILER_NAMESPACE with_cuda
#else
#define ISOKERN_FUNCTION
#define ISOKERN_COMPILER_NAMESPACE without_cuda
#endif

/// Opens a lambda that runs on every device that this file is compiled for. It captures by value.
#define ISOKERN_LAMBDA [=] ISOKERN_FUNCTION

#define ISOKERN_INLINE ISOKERN_FUNCTION inline __attribute__((always_inline))

// Arrays stay in a GPU's registers only if the loops over them are unrolled.
#ifdef __CUDA_ARCH__
#define ISOKERN_UNROLL _Pragma("unroll")
#else
#define ISOKERN_UNROLL
#endif

#pragma GCC visibility push(default)

namespace isokern::detail {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <class To, class From>
ISOKERN_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// The position of the lowest set bit; `value` is not 0.
ISOKERN_INLINE int lowest_bit(int64_t value) {
#ifdef __CUDA_ARCH__
  return __ffsll(value) - 1;
#else
  return __builtin_ctzll(value);
#endif
}

/// The position of the highest set bit; `value` is not 0.
ISOKERN_INLINE int highest_bit(int64_t value) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(value);
#else
  return 63 - __builtin_clzll(value);
#endif
}

ISOKERN_INLINE constexpr int64_t ceil_div(int64_t count, int64_t size) { return (count + size - 1) / size; }

}  // namespace isokern::detail

#pragma GCC visibility pop
