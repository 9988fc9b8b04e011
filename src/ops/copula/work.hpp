#pragma once

#include <cstdint>

#include "core/cost.hpp"
#include "ops/copula/vine/model.hpp"

// What the copula operations cost, for `auto`.
namespace isokern::detail {

/// A density, an h-function or with `inverts` its inverse, of `count` pairs into as many `outputs`.
Work pair_work(copula::Family family, bool inverts, int64_t count, DType dtype, int outputs = 1);

/// `columns` counts those that are read and those that are written.
Work vine_work(const VineModel& model, bool inverts, int64_t rows, int64_t columns);

/// `sorts` counts the columns that are ranked and the pairs that are compared. `other_numbers` are streamed.
Work rank_work(int64_t rows, int64_t columns, int64_t sorts, int64_t other_numbers);

Work cdf_work(const VineModel& model, int64_t samples, int64_t rows);

/// No `families` means the parametric ones.
Work fit_work(int64_t rows, int64_t columns, int64_t trees, std::span<const copula::Family> families);

}  // namespace isokern::detail
