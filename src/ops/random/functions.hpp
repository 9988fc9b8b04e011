#pragma once

#include "isokern/random.hpp"

// The steps of random numbers, in the table of functions. draws.cpp puts them together.
namespace isokern::detail::math {

#define ISOKERN_DISTRIBUTION(name, Distribution)            \
  template <class U>                                        \
  auto name(U seed, U index) {                              \
    return draw_alone<Distribution>(seed, index);           \
  }                                                         \
  template <class U>                                        \
  auto name##_in_block(U seed, U block, U place) {          \
    return draw_in_block<Distribution>(seed, block, place); \
  }                                                         \
  ISOKERN_REGISTER_FUNCTION(name, 2, draws, "")             \
  ISOKERN_REGISTER_FUNCTION(name##_in_block, 3, draws, "")

ISOKERN_DISTRIBUTION(bits32, BitsDistribution<uint32_t>)
ISOKERN_DISTRIBUTION(bits64, BitsDistribution<uint64_t>)
ISOKERN_DISTRIBUTION(uniform32, UniformDistribution<float>)
ISOKERN_DISTRIBUTION(uniform64, UniformDistribution<double>)
ISOKERN_DISTRIBUTION(normal32, NormalDistribution<float>)
ISOKERN_DISTRIBUTION(normal64, NormalDistribution<double>)
ISOKERN_DISTRIBUTION(fraction64, FractionDistribution)

#undef ISOKERN_DISTRIBUTION

#define ISOKERN_COORDINATE(name, T, is_centred)               \
  template <class U>                                          \
  auto name(U digits) {                                       \
    return sobol_coordinate<T, is_centred>(low_word(digits)); \
  }                                                           \
  ISOKERN_REGISTER_FUNCTION(name, 1, draws, "")

ISOKERN_COORDINATE(sobol_corner32, float, false)
ISOKERN_COORDINATE(sobol_corner64, double, false)
ISOKERN_COORDINATE(sobol_centre32, float, true)
ISOKERN_COORDINATE(sobol_centre64, double, true)

#undef ISOKERN_COORDINATE

ISOKERN_REGISTER_FUNCTION(integer_up_to, 4, draws, "")
ISOKERN_REGISTER_FUNCTION(permuted, 3, draws, "")
ISOKERN_REGISTER_FUNCTION(sobol_digits, 2, draws, "")
ISOKERN_REGISTER_FUNCTION(scrambled_digits, 3, draws, "")

}  // namespace isokern::detail::math
