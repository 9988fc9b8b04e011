#pragma once

#include <optional>
#include <type_traits>

#include "isokern/detail/random/integers.hpp"
#include "isokern/detail/random/permutation.hpp"
#include "isokern/detail/random/sobol.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

enum class Variate : uint8_t {
  bits,
  uniform,
  normal,
  integers,
  closed_integers,  ///< The upper bound is one of them.
  permutation,
  sobol,
  unscrambled_sobol,
};

struct Distribution {
  Variate variate;
  DType dtype;

  bool operator==(const Distribution&) const = default;
};

// The operands are the seed, the index or the start, and then the variate's own.
Traced trace_draws(Distribution distribution, std::initializer_list<Use> operands);
Traced trace_draws(Distribution distribution, std::initializer_list<Use> shape,
                   std::initializer_list<Use> operands);
Array draw_at(Distribution distribution, std::initializer_list<Argument> operands,
              const FuseOptions& options);

template <class T>
using WidestOf = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;

}  // namespace isokern::detail

/// Random numbers that depend on a seed and an index alone, with the same bits on the CPU, CUDA and OpenCL.
/// Element i of an array is the number at the index `start + i`. docs/random.md defines them.
namespace isokern::random {

/// Without a dtype, an array has that of `out`, or else uint32 for bits, int64 for integers, and float64.
/// Without `out`, it is on the device that the call names.
struct Options {
  uint64_t seed = 1;
  int64_t start = 0;
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// Unsigned integers, all equally likely.
Array bits(const Shape& shape, const Options& options = {});
/// From 0 up to 1, which is excluded.
Array uniform(const Shape& shape, const Options& options = {});
/// With mean 0 and variance 1.
Array normal(const Shape& shape, const Options& options = {});
/// From `low` up to `high`, which is excluded, without bias.
Array integers(const Shape& shape, int64_t low, int64_t high, const Options& options = {});
/// The numbers below `count` in a random order, from the place `start` on.
Array permutation(int64_t count, const Options& options = {});
/// Scrambled Sobol points between 0 and 1. The shape is {points, dimensions} or {points}, and `start` counts
/// points.
Array sobol(const Shape& shape, const Options& options = {});

// One number, also inside ISOKERN_LAMBDA.

template <class T = uint32_t>
  requires std::is_unsigned_v<T>
ISOKERN_INLINE T bits_at(uint64_t seed, uint64_t index) {
  using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  return static_cast<T>(detail::math::draw_alone<detail::math::BitsDistribution<Word>>(seed, index));
}

template <class T = double>
ISOKERN_INLINE T uniform_at(uint64_t seed, uint64_t index) {
  return detail::math::draw_alone<detail::math::UniformDistribution<T>>(seed, index);
}

template <class T = double>
ISOKERN_INLINE T normal_at(uint64_t seed, uint64_t index) {
  return detail::math::draw_alone<detail::math::NormalDistribution<T>>(seed, index);
}

/// An empty range gives `low`.
template <class T = int64_t>
ISOKERN_INLINE T integers_at(uint64_t seed, uint64_t index, detail::WidestOf<T> low,
                             detail::WidestOf<T> high) {
  const auto least = static_cast<uint64_t>(low);
  const uint64_t most = low < high ? static_cast<uint64_t>(high) - least - 1 : 0;
  const uint64_t word = detail::math::draw_alone<detail::math::FractionDistribution>(seed, index);
  return static_cast<T>(least + detail::math::integer_up_to(seed, index, word, most));
}

/// An index that is not one of the `count` comes back as it is.
template <class T = int64_t>
ISOKERN_INLINE T permutation_at(uint64_t seed, uint64_t index, int64_t count) {
  return static_cast<T>(detail::math::permuted<uint64_t>(seed, index, count < 0 ? 0 : count));
}

/// One coordinate of a point. It is NaN past the last point or dimension.
template <class T = double>
ISOKERN_INLINE T sobol_at(uint64_t seed, uint64_t index, uint64_t dimension) {
  namespace math = detail::math;
  if (index > UINT32_MAX || dimension >= math::kSobolDimensions) return math::kNan<T>;
  const uint64_t digits = math::sobol_digits(index, dimension);
  return math::sobol_coordinate<T, true>(math::scrambled_digits(seed, digits, dimension));
}

// The same for traced values, and for an array of indices, with which the other operands broadcast.

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define ISOKERN_DRAWS(name, Default)                                                                      \
  template <class T = Default>                                                                            \
  Traced name##_at(const detail::Use& seed, const detail::Use& index ISOKERN_OWN(const detail::Use&)) {   \
    return detail::trace_draws({detail::Variate::name, dtype_of<T>()}, {seed, index ISOKERN_OWN()});      \
  }                                                                                                       \
  template <class T = Default>                                                                            \
  Array name##_at(const detail::Argument& seed, const Array& index ISOKERN_OWN(const detail::Argument&),  \
                  const FuseOptions& options = {}) {                                                      \
    return detail::draw_at({detail::Variate::name, dtype_of<T>()}, {seed, index ISOKERN_OWN()}, options); \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define ISOKERN_OWN(Type)
ISOKERN_DRAWS(bits, uint32_t)
ISOKERN_DRAWS(uniform, double)
ISOKERN_DRAWS(normal, double)
#undef ISOKERN_OWN

#define ISOKERN_OWN(Type) , Type low, Type high
ISOKERN_DRAWS(integers, int64_t)
#undef ISOKERN_OWN

#define ISOKERN_OWN(Type) , Type count
ISOKERN_DRAWS(permutation, int64_t)
#undef ISOKERN_OWN

#define ISOKERN_OWN(Type) , Type dimension
ISOKERN_DRAWS(sobol, double)
#undef ISOKERN_OWN

#undef ISOKERN_DRAWS

// The arrays inside a fused function, where they take no memory.

using TracedShape = std::initializer_list<detail::Use>;

template <class T = uint32_t>
Traced bits(TracedShape shape, const detail::Use& seed, const detail::Use& start = 0) {
  return detail::trace_draws({detail::Variate::bits, dtype_of<T>()}, shape, {seed, start});
}

template <class T = double>
Traced uniform(TracedShape shape, const detail::Use& seed, const detail::Use& start = 0) {
  return detail::trace_draws({detail::Variate::uniform, dtype_of<T>()}, shape, {seed, start});
}

template <class T = double>
Traced normal(TracedShape shape, const detail::Use& seed, const detail::Use& start = 0) {
  return detail::trace_draws({detail::Variate::normal, dtype_of<T>()}, shape, {seed, start});
}

template <class T = int64_t>
Traced integers(TracedShape shape, const detail::Use& low, const detail::Use& high, const detail::Use& seed,
                const detail::Use& start = 0) {
  return detail::trace_draws({detail::Variate::integers, dtype_of<T>()}, shape, {seed, start, low, high});
}

template <class T = int64_t>
Traced permutation(const detail::Use& count, const detail::Use& seed) {
  return detail::trace_draws({detail::Variate::permutation, dtype_of<T>()}, {count}, {seed, 0, count});
}

template <class T = double>
Traced sobol(TracedShape shape, const detail::Use& seed, const detail::Use& start = 0) {
  return detail::trace_draws({detail::Variate::sobol, dtype_of<T>()}, shape, {seed, start});
}

}  // namespace isokern::random

#pragma GCC visibility pop
