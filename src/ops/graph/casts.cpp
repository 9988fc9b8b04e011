#include "ops/graph/casts.hpp"

#include <cmath>
#include <limits>

#include "isokern/detail/math/arithmetic.hpp"

namespace isokern::detail {
namespace math {
namespace {

/// The kernels' rules for halves, on plain or recorded words.
template <class Word>
struct Halves {
  using u32 = Word;

  static auto f32(u32 x) { return convert<float>(x); }
  static u32 as_uint(Like<Word, float> x) { return reinterpret<uint32_t>(x); }
  static u32 min(u32 a, u32 b) { return at_most(a, b); }
  static u32 select(u32 if_false, u32 if_true, Condition<Word> test) {
    return where(test, if_true, if_false);
  }

#pragma push_macro("PORTABLE")
#undef PORTABLE
#define PORTABLE static
#include "math/halves.cl"
#pragma pop_macro("PORTABLE")
};

/// Rounds to the neighbour with an odd last bit, so that rounding again to a half is as rounding once.
template <class R>
Like<R, uint32_t> odd_float32_bits(R x) {
  using Word = Like<R, uint32_t>;
  const R back = convert<double>(convert<float>(x));
  const Word bits = reinterpret<uint32_t>(convert<float>(x));
  return where(back == x, bits, (bits - where(fabs(back) > fabs(x), Word(1U), Word(0U))) | 1U);
}

template <class To, class R>
Like<R, To> saturated(R x, DType to) {
  using T = NumberOf<R>;
  const int digits = static_cast<int>(8 * itemsize(to)) - (std::is_signed_v<To> ? 1 : 0);
  const T past = std::ldexp(T(1), digits);
  const T least = std::is_signed_v<To> ? -past : 0;
  const auto most = static_cast<To>(UINT64_MAX >> (64 - digits));
  const R within = where(isnan(x) || x >= past, R(T(0)), at_least(x, least));
  return where(x >= past, Like<R, To>(most), convert<To>(within));
}

template <class V>
V wrapped(V x, DType to) {
  using T = NumberOf<V>;
  const auto spare = static_cast<T>(8 * (sizeof(T) - itemsize(to)));
  return spare == 0 ? x : convert<T>(wrapping(x) << static_cast<BitsOf<T>>(spare)) >> spare;
}

/// Neither dtype is a half.
template <class To, class V>
Like<V, To> converted(V x, DType from, DType to) {
  using Result = Like<V, To>;
  if constexpr (std::is_same_v<NumberOf<V>, bool>) {
    return where(x, Result(To(1)), Result(To(0)));
  } else if constexpr (std::is_same_v<To, bool> && kIsFloat<V>) {
    return reinterpret<BitsOf<NumberOf<V>>>(x) << 1U != 0U;
  } else if constexpr (std::is_same_v<To, bool>) {
    return x != NumberOf<V>(0);
  } else if constexpr (std::is_floating_point_v<To>) {
    return convert<To>(x);
  } else if constexpr (kIsFloat<V>) {
    return saturated<To>(x, to);
  } else {
    return result_type(from, to) == to ? convert<To>(x) : wrapped(convert<To>(x), to);
  }
}

template <class Place>
typename Place::Handle from_half(typename Place::Handle value, DType from) {
  auto bits = Place::template value<uint32_t>(value);
  using Rules = Halves<decltype(bits)>;
  return Place::handle(
      reinterpret<float>(from == DType::float16 ? Rules::widen_float16(bits) : Rules::widen_bfloat16(bits)));
}

template <class Place>
typename Place::Handle to_half(typename Place::Handle value, DType from, DType to) {
  auto bits = from == DType::float64 ? odd_float32_bits(Place::template value<double>(value))
                                     : reinterpret<uint32_t>(Place::template value<float>(
                                           cast_value<Place>(value, from, DType::float32)));
  using Rules = Halves<decltype(bits)>;
  return Place::handle(to == DType::float16 ? Rules::round_to_float16(bits) : Rules::round_to_bfloat16(bits));
}

}  // namespace
}  // namespace math

template <class Place>
typename Place::Handle cast_value(typename Place::Handle value, DType from, DType to) {
  if (from == to) return value;
  if (is_half(from)) return cast_value<Place>(math::from_half<Place>(value, from), DType::float32, to);
  if (is_half(to)) return math::to_half<Place>(value, from, to);
  return visit_loaded(from, [&]<class From>(From) {
    return visit_loaded(to, [&]<class To>(To) {
      return Place::handle(math::converted<To>(Place::template value<From>(value), from, to));
    });
  });
}

template <class Place>
typename Place::Handle bit_cast_value(typename Place::Handle value, DType from, DType to) {
  const auto as_integer = [](DType dtype) { return is_half(dtype) ? DType::uint16 : dtype; };
  if (itemsize(to) < 4 || from == to) return cast_value<Place>(value, as_integer(from), as_integer(to));
  if constexpr (std::is_same_v<Place, InKernel>)
    return codegen::CodeBuilder::current().emit({codegen::Opcode::bit_cast, to, value});
  return value;
}

template uint64_t cast_value<OnHost>(uint64_t, DType, DType);
template uint64_t bit_cast_value<OnHost>(uint64_t, DType, DType);
template codegen::Id cast_value<InKernel>(codegen::Id, DType, DType);
template codegen::Id bit_cast_value<InKernel>(codegen::Id, DType, DType);

}  // namespace isokern::detail
