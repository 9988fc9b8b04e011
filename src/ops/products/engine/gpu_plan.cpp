#include "ops/products/engine/gpu_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

#include "core/layout.hpp"
#include "ops/products/tuning.hpp"

namespace isokern::detail {
namespace {

using Indices = dialect::ProductIndices;

uint32_t as_word(int64_t value) { return static_cast<uint32_t>(value); }

/// Granlund and Montgomery's division by an invariant integer.
Indices::Radix radix_of(const ProductWalk& walk) {
  const auto shift = [](uint64_t extent) { return static_cast<uint32_t>(std::bit_width(extent - 1)); };
  const auto magic = [](uint64_t extent) {
    return static_cast<uint32_t>(((std::bit_ceil(extent) - extent) << 32) / extent + 1);
  };
  const uint32_t x = as_word(walk[0].extent);
  const uint32_t y = as_word(walk[1].extent);
  return {x, magic(x), shift(x), y, magic(y), shift(y), as_word(walk.count()), 0};
}

Indices::Steps steps_of(const ProductWalk& walk, int64_t ProductOffsets::* array, int64_t start = 0) {
  return {as_word(walk[0].step.*array), as_word(walk[1].step.*array), as_word(walk[2].step.*array),
          as_word(start)};
}

Indices::ImageSide side_of(int64_t pixels, const Slide& slide) {
  return {as_word(pixels), as_word(slide.stride), as_word(slide.dilation), as_word(slide.padding)};
}

/// The elements before an array's first.
int64_t elements_below(const Array& array) {
  return (reinterpret_cast<intptr_t>(array.raw_data()) - address_range(array).first) /
         itemsize(array.dtype());
}

/// Whether an operand's terms lie in longer runs than its rows or columns.
bool lies_along_terms(const ProductWalk& terms, const ProductAxis& lines, int64_t ProductOffsets::* array) {
  const ProductAxis& term =
      *std::find_if(terms.begin(), terms.end() - 1, [](const ProductAxis& axis) { return axis.extent > 1; });
  const auto nearness = [&](const ProductAxis& axis) {
    return static_cast<double>(std::min(axis.extent, tuning::products::kLoadedRunElements)) /
           static_cast<double>(std::max<int64_t>(std::abs(axis.step.*array), 1));
  };
  return nearness(term) > nearness(lines);
}

/// Whether tiles would be almost empty, and threads can do well without them.
bool suits_single_chains(const ProductJob& job, const GpuMeans& means) {
  const int64_t rows = job.rows.extent;
  const int64_t outputs = rows * job.columns.count();
  const int64_t terms = job.terms.count();
  const bool is_small =
      rows <= tuning::products::kGpuFewRows || outputs < tuning::products::kGpuOutputsForFewTerms;
  if (outputs <= tuning::products::kGpuFewOutputs || (terms <= tuning::products::kGpuFewTerms && is_small))
    return true;
  if (rows > 1 || job.has_patches) return false;
  const int64_t chains = job.out.size() * ceil_div(terms, kChainLength);
  return means.loads_runs || (job.columns[0].step.b == 1 &&
                              chains >= tuning::products::kBusyThreadsPerSm * means.multiprocessors);
}

double time_ns(const ProductJob& job, const ProductTiling& tiling, int64_t multiprocessors,
               int64_t piece_terms) {
  const int64_t pieces = ceil_div(job.terms.count(), piece_terms);
  const int64_t tasks = job.batches.count() * ceil_div(job.rows.extent, tiling.rows) *
                        ceil_div(job.columns.count(), tiling.columns) * pieces;
  const auto round_ns = [&](int64_t tiles) {
    return std::max(static_cast<double>(std::min(tiles, tiling.resident)) * tiling.shared_ns,
                    tiling.alone_ns);
  };
  const int64_t full_rounds = (tasks - 1) / (tiling.resident * multiprocessors);
  // The tiles that remain after full rounds are not spread evenly.
  const int64_t last =
      ceil_div(tasks, multiprocessors) - full_rounds * tiling.resident + (full_rounds > 0 ? 1 : 0);
  const double term_ns = static_cast<double>(full_rounds) * round_ns(tiling.resident) + round_ns(last);
  const double totals_ns =
      pieces == 1 ? 0
                  : tuning::products::kTotalsNs +
                        tuning::products::kTotalsByteNs * static_cast<double>(pieces * job.out.size_bytes());
  return term_ns *
             (static_cast<double>(std::min(piece_terms, job.terms.count())) + tuning::products::kTileTerms) +
         totals_ns;
}

}  // namespace

GpuProduct::GpuProduct(const ProductJob& job, const GpuMeans& means)
    : a(static_cast<char*>(job.a.raw_data()) - elements_below(job.a) * itemsize(job.dtype())),
      b(static_cast<char*>(job.b.raw_data()) - elements_below(job.b) * itemsize(job.dtype())) {
  const std::span<const ProductTiling> tilings = means.tilings;
  const int64_t terms = job.terms.count();
  const auto totals_fit = [&](int64_t length) {
    return ceil_div(terms, length) <= means.limits.elements / job.out.size();
  };
  int64_t piece_terms = kChainLength;
  if (!suits_single_chains(job, means) || !totals_fit(kChainLength)) {
    double least = std::numeric_limits<double>::infinity();
    for (size_t k = 0; k < tilings.size(); ++k) {
      for (int64_t length = std::min(block_of_chains(terms), means.limits.piece_terms);
           length >= kChainLength && totals_fit(length); length /= 2) {
        const double time = time_ns(job, tilings[k], means.multiprocessors, length);
        if (time >= least) continue;
        least = time;
        tiling = k;
        piece_terms = length;
      }
    }
  }
  const int64_t row_tiles = ceil_div(job.rows.extent, tiling ? tilings[*tiling].rows : 1);
  const int64_t column_tiles = ceil_div(job.columns.count(), tiling ? tilings[*tiling].columns : 1);
  const int64_t pieces = ceil_div(terms, piece_terms);
  indices = {
      .batch_radix = radix_of(job.batches),
      .column_radix = radix_of(job.columns),
      .term_radix = radix_of(job.terms),
      .batch_in_a = steps_of(job.batches, &ProductOffsets::a, elements_below(job.a)),
      .batch_in_b = steps_of(job.batches, &ProductOffsets::b, elements_below(job.b) + job.b_start),
      .batch_in_out = steps_of(job.batches, &ProductOffsets::out),
      .column_in_b = steps_of(job.columns, &ProductOffsets::b),
      .column_in_out = steps_of(job.columns, &ProductOffsets::out),
      .term_in_a = steps_of(job.terms, &ProductOffsets::a),
      .term_in_b = steps_of(job.terms, &ProductOffsets::b),
      .row_steps = {as_word(job.rows.extent), as_word(job.rows.step.a), as_word(job.rows.step.out), 0},
      .down = side_of(job.height, job.slides[0]),
      .across = side_of(job.width, job.slides[1]),
      .division = {as_word(row_tiles), as_word(column_tiles), as_word(pieces), as_word(piece_terms),
                   as_word(job.out.size()), as_word(job.batches.count() * pieces * row_tiles * column_tiles),
                   as_word(lies_along_terms(job.terms.merged_without_b(), job.rows, &ProductOffsets::a)),
                   as_word(lies_along_terms(job.terms, job.columns[0], &ProductOffsets::b))}};
}

}  // namespace isokern::detail
