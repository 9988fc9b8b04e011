#pragma once

#include <cstdint>
#include <tuple>

#include "isokern/detail/exact_sum.hpp"

namespace isokern::detail::tiles {

/// The SIMD kernel that adds packed terms to a sum. Fewer than 2^28 may come between its carries.
template <class T>
using TermAdder = void (*)(ExactSum<T>& sum, const T* terms, int64_t count);
using TermAdders = std::tuple<TermAdder<float>, TermAdder<double>>;

TermAdders best_term_adders();

}  // namespace isokern::detail::tiles
