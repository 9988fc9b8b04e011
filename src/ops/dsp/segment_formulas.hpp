#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isokern/detail/threads.hpp"

// What is done to a segment before its transform and after it. These decide bits, both in fused steps and in
// the kernels of fft/ptx. `sum` gives each sample the total of its segment, in the order of detail/tree.hpp.
namespace isokern::detail {

/// The first mean is rounded at the size of the offset, and the second takes out what that left.
template <class Samples, class Number, class Sum>
Samples less_mean(const Samples& x, const Number& length, const Sum& sum) {
  const Samples centred = x - sum(x) / length;
  return centred - sum(centred) / length;
}

/// `times` are twice the samples' distances from their centre, and `squares` is their sum_of_squared_times().
template <class Samples, class Number, class Sum>
Samples less_slope(const Samples& centred, const Samples& times, const Number& squares, const Sum& sum) {
  return centred - sum(centred * times) / squares * times;
}

inline double sum_of_squared_times(int64_t samples) {
  const auto length = static_cast<double>(samples);
  double squares = 0;
  with_standard_floats([&] { squares = (length - 1) * length * (length + 1) / 3; });
  return squares;
}

template <class Number>
Number power_of_bin(const Number& real, const Number& imaginary) {
  return real * real + imaginary * imaginary;
}

/// From the parts of one spectrum its power, and from those of two the parts of conj(X) Y.
template <class Number>
std::vector<Number> bin_products(std::span<const Number> z) {
  if (z.size() == 2) return {power_of_bin(z[0], z[1])};
  return {z[0] * z[2] + z[1] * z[3], z[0] * z[3] - z[1] * z[2]};
}

}  // namespace isokern::detail
