#pragma once

#include <cstdint>
#include <type_traits>

#include "isokern/detail/portability.hpp"

#pragma GCC visibility push(default)

// Atomic operations for loop bodies, on aligned values of 4 or 8 bytes. All are relaxed: they order no
// other memory. A float's result depends on the order in which threads arrive, and so does not repeat.
namespace isokern {
namespace detail {

template <class T>
struct AtomicWord {
  static_assert(std::is_trivially_copyable_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "atomics take values of 4 or 8 bytes");
  static_assert(alignof(T) == sizeof(T), "atomics take values that are aligned to their size");
  using Type = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
};

/// Signed integers wrap, as they do in a processor's atomics.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, typename AtomicWord<T>::Type, T>;

}  // namespace detail

template <class T>
ISOKERN_INLINE T atomic_load(const T* address) {
  using Word [[maybe_unused]] = typename detail::AtomicWord<T>::Type;
#ifdef __CUDA_ARCH__
  const Word word = *reinterpret_cast<const volatile Word*>(address);
  return detail::bit_cast<T>(word);
#else
  T value;
  __atomic_load(address, &value, __ATOMIC_RELAXED);
  return value;
#endif
}

/// Returns the old value.
template <class T>
ISOKERN_INLINE T atomic_exchange(T* address, std::type_identity_t<T> value) {
  using Word [[maybe_unused]] = typename detail::AtomicWord<T>::Type;
#ifdef __CUDA_ARCH__
  return detail::bit_cast<T>(atomicExch(reinterpret_cast<Word*>(address), detail::bit_cast<Word>(value)));
#else
  T old;
  __atomic_exchange(address, &value, &old, __ATOMIC_RELAXED);
  return old;
#endif
}

template <class T>
ISOKERN_INLINE void atomic_store(T* address, std::type_identity_t<T> value) {
  atomic_exchange(address, value);
}

/// Stores `desired` if the value has the bits of `expected`. Returns the old value.
template <class T>
ISOKERN_INLINE T atomic_compare_exchange(T* address, std::type_identity_t<T> expected,
                                         std::type_identity_t<T> desired) {
  using Word [[maybe_unused]] = typename detail::AtomicWord<T>::Type;
#ifdef __CUDA_ARCH__
  return detail::bit_cast<T>(atomicCAS(reinterpret_cast<Word*>(address), detail::bit_cast<Word>(expected),
                                       detail::bit_cast<Word>(desired)));
#else
  __atomic_compare_exchange(address, &expected, &desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
#endif
}

namespace detail {

enum class Atomic : uint8_t {
  add,
  sub,
  mul,
  div,
  mod,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  nand,
  lshift,
  rshift
};

template <Atomic Op, class T>
ISOKERN_INLINE T updated(T old, T operand) {
  const auto a = static_cast<Wrapping<T>>(old);
  const auto b = static_cast<Wrapping<T>>(operand);
  if constexpr (Op == Atomic::add)
    return static_cast<T>(a + b);
  else if constexpr (Op == Atomic::sub)
    return static_cast<T>(a - b);
  else if constexpr (Op == Atomic::mul)
    return static_cast<T>(a * b);
  else if constexpr (Op == Atomic::div)
    return old / operand;
  else if constexpr (Op == Atomic::mod)
    return old % operand;
  else if constexpr (Op == Atomic::min)
    return operand < old ? operand : old;
  else if constexpr (Op == Atomic::max)
    return old < operand ? operand : old;
  else if constexpr (Op == Atomic::bit_and)
    return old & operand;
  else if constexpr (Op == Atomic::bit_or)
    return old | operand;
  else if constexpr (Op == Atomic::bit_xor)
    return old ^ operand;
  else if constexpr (Op == Atomic::nand)
    return ~(old & operand);
  else if constexpr (Op == Atomic::lshift)
    return static_cast<T>(a << b);
  else
    return old >> operand;
}

template <Atomic Op, class T>
ISOKERN_INLINE T update_by_exchange(T* address, T operand) {
  using Word = typename AtomicWord<T>::Type;
  for (T old = atomic_load(address);;) {
    const T found = atomic_compare_exchange(address, old, updated<Op>(old, operand));
    if (bit_cast<Word>(found) == bit_cast<Word>(old)) return old;
    old = found;
  }
}

/// With one instruction where the device has it. Returns the old value.
template <Atomic Op, class T>
ISOKERN_INLINE T fetch_and_update(T* address, T operand) {
  constexpr bool kAdds = Op == Atomic::add || Op == Atomic::sub;
#ifdef __CUDA_ARCH__
  using Word = typename AtomicWord<T>::Type;
  using Ordered = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Word>, Word>;
  auto* word = reinterpret_cast<Word*>(address);
  if constexpr (std::is_floating_point_v<T> && kAdds)
    return atomicAdd(address, Op == Atomic::add ? operand : -operand);
  else if constexpr (!std::is_integral_v<T>)
    return update_by_exchange<Op>(address, operand);
  else if constexpr (kAdds)
    return atomicAdd(word, static_cast<Word>(updated<Op>(T{0}, operand)));
  else if constexpr (Op == Atomic::min)
    return atomicMin(reinterpret_cast<Ordered*>(word), static_cast<Ordered>(operand));
  else if constexpr (Op == Atomic::max)
    return atomicMax(reinterpret_cast<Ordered*>(word), static_cast<Ordered>(operand));
  else if constexpr (Op == Atomic::bit_and)
    return atomicAnd(word, static_cast<Word>(operand));
  else if constexpr (Op == Atomic::bit_or)
    return atomicOr(word, static_cast<Word>(operand));
  else if constexpr (Op == Atomic::bit_xor)
    return atomicXor(word, static_cast<Word>(operand));
  else
    return update_by_exchange<Op>(address, operand);
#else
  if constexpr (std::is_integral_v<T> && kAdds)
    return __atomic_fetch_add(address, updated<Op>(T{0}, operand), __ATOMIC_RELAXED);
  else
    return update_by_exchange<Op>(address, operand);
#endif
}

}  // namespace detail

/// Defines `atomic_fetch_NAME`, which returns the old value, `atomic_NAME_fetch`, which returns the new one,
/// and `atomic_NAME`.
#define ISOKERN_DEFINE_ATOMIC(name, op)                                                                  \
  template <class T>                                                                                     \
  ISOKERN_INLINE T atomic_fetch_##name(T* address, std::type_identity_t<T> operand) {                    \
    return detail::fetch_and_update<detail::Atomic::op>(address, operand);                               \
  }                                                                                                      \
  template <class T>                                                                                     \
  ISOKERN_INLINE T atomic_##name##_fetch(T* address, std::type_identity_t<T> operand) {                  \
    return detail::updated<detail::Atomic::op>(isokern::atomic_fetch_##name(address, operand), operand); \
  }                                                                                                      \
  template <class T>                                                                                     \
  ISOKERN_INLINE void atomic_##name(T* address, std::type_identity_t<T> operand) {                       \
    isokern::atomic_fetch_##name(address, operand);                                                      \
  }

// NOLINTBEGIN(bugprone-macro-parentheses)
ISOKERN_DEFINE_ATOMIC(add, add)
ISOKERN_DEFINE_ATOMIC(sub, sub)
ISOKERN_DEFINE_ATOMIC(mul, mul)
ISOKERN_DEFINE_ATOMIC(div, div)
ISOKERN_DEFINE_ATOMIC(mod, mod)
ISOKERN_DEFINE_ATOMIC(min, min)
ISOKERN_DEFINE_ATOMIC(max, max)
ISOKERN_DEFINE_ATOMIC(and, bit_and)
ISOKERN_DEFINE_ATOMIC(or, bit_or)
ISOKERN_DEFINE_ATOMIC(xor, bit_xor)
ISOKERN_DEFINE_ATOMIC(nand, nand)
ISOKERN_DEFINE_ATOMIC(lshift, lshift)
ISOKERN_DEFINE_ATOMIC(rshift, rshift)
// NOLINTEND(bugprone-macro-parentheses)
#undef ISOKERN_DEFINE_ATOMIC

/// Defines the same three for a step of one.
#define ISOKERN_DEFINE_STEP(name, op)                  \
  template <class T>                                   \
  ISOKERN_INLINE T atomic_fetch_##name(T* address) {   \
    return isokern::atomic_fetch_##op(address, 1);     \
  }                                                    \
  template <class T>                                   \
  ISOKERN_INLINE T atomic_##name##_fetch(T* address) { \
    return isokern::atomic_##op##_fetch(address, 1);   \
  }                                                    \
  template <class T>                                   \
  ISOKERN_INLINE void atomic_##name(T* address) {      \
    isokern::atomic_##op(address, 1);                  \
  }

ISOKERN_DEFINE_STEP(inc, add)
ISOKERN_DEFINE_STEP(dec, sub)
#undef ISOKERN_DEFINE_STEP

}  // namespace isokern

#pragma GCC visibility pop
