#include "ops/products/engine/cpu_plan.hpp"

#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "ops/products/tuning.hpp"

namespace isokern::detail {
namespace {

using CpuRoute = CpuProduct::Route;

constexpr int64_t kTallestTile = CpuProductKernels::kTileRows[0];

int product_threads(const Device& device, const ProductJob& job) {
  const double work = static_cast<double>(job.batches.count() * job.columns.count()) *
                      static_cast<double>(job.terms.count()) *
                      static_cast<double>(job.rows.extent + tuning::products::kMultiplicationsPerRead);
  return threads_for(device, static_cast<int64_t>(std::min(work, 0x1p62)),
                     tuning::products::kGrainMultiplications);
}

CpuRoute cpu_route_of(const ProductJob& job, const CpuProductKernels& kernels) {
  if (job.has_patches || !job.columns.is_linear()) return CpuRoute::packed;
  const int64_t outputs = job.rows.extent * job.columns.count();
  if (outputs <= tuning::products::kCpuFewOutputs ||
      outputs <= tuning::products::kCpuFewMultiplications / job.terms.count())
    return CpuRoute::each;
  if (job.rows.extent > kTallestTile) return CpuRoute::packed;
  if (job.columns[0].step.b == 1) return CpuRoute::along_columns;
  return job.terms[0].step.b == 1 && kernels.turning[0] != nullptr ? CpuRoute::along_terms : CpuRoute::packed;
}

}  // namespace

CpuProduct::CpuProduct(const Device& device, const ProductJob& job, const CpuProductKernels& kernels)
    : route(cpu_route_of(job, kernels)),
      threads(product_threads(device, job)),
      rows(job.rows.extent),
      columns(job.columns.count()),
      blocks(job.batches.count()) {
  if (route != Route::each) cut_outputs(job, kernels);
  const int64_t terms = job.terms.count();
  piece_terms = block_of_chains(terms);
  while (!is_balanced() && piece_terms > kChainLength &&
         blocks * ceil_div(terms, piece_terms) < tuning::products::kPiecesPerThread * threads)
    piece_terms /= 2;
  tasks = blocks * ceil_div(terms, piece_terms);
  threads = static_cast<int>(std::min<int64_t>(threads, tasks));
}

bool CpuProduct::is_balanced() const { return 8 * blocks >= 7 * rounded_up(blocks, threads); }

/// Makes the blocks equal, and of whole tiles.
void CpuProduct::resize(const ProductJob& job, int64_t most_rows, int64_t most_columns, int64_t unit) {
  const auto even = [](int64_t extent, int64_t most, int64_t step) {
    return rounded_up(ceil_div(extent, ceil_div(extent, most)), step);
  };
  rows = even(job.rows.extent, most_rows, std::min(kTallestTile, job.rows.extent));
  columns = even(job.columns.count(), most_columns, unit);
  row_blocks = ceil_div(job.rows.extent, rows);
  column_blocks = ceil_div(job.columns.count(), columns);
  blocks = job.batches.count() * row_blocks * column_blocks;
}

/// Takes the largest blocks that keep all threads busy, unless the terms are better cut.
void CpuProduct::cut_outputs(const ProductJob& job, const CpuProductKernels& kernels) {
  const int64_t row_bytes = route == Route::along_columns ? tuning::products::kThinBlockBytes / rows
                                                          : tuning::products::kBlockRowBytes;
  const int64_t unit = std::min(kernels.tile_columns, rounded_up(columns, kernels.lanes));
  resize(job, tuning::products::kBlockRows, row_bytes / itemsize(job.dtype()), unit);
  // A narrower block packs the other operand once more, or reads in shorter runs. A piece adds its totals.
  const auto prefers_pieces = [&] {
    const int64_t piece = job.terms.count() * blocks / (tuning::products::kPiecesPerThread * threads);
    return piece >= kChainLength && (route == Route::along_columns || piece > std::max(rows, columns));
  };
  while (!is_balanced() && !prefers_pieces() && (rows > tuning::products::kStripRows || columns > unit)) {
    const bool narrows = columns > unit && (columns >= rows || rows <= tuning::products::kStripRows);
    resize(job, narrows ? rows : rows - kTallestTile, narrows ? columns - unit : columns, unit);
  }
}

}  // namespace isokern::detail
