#include <algorithm>
#include <bit>
#include <vector>

#include "backends/jit/batch.hpp"
#include "backends/jit/precision.hpp"
#include "ops/products/engine/gpu_plan.hpp"
#include "ops/products/engine/kernels.hpp"
#include "ops/products/tuning.hpp"

namespace isokern::detail {
namespace {

// Of a thread's stack of totals. A piece is then also short enough for the loops of Mesa's software adapter.
constexpr int64_t kStackLevels = 4;
// For each byte that a launch may see, which keeps it well within a display's watchdog.
constexpr int64_t kMultiplicationsPerByte = 128;

/// The threads of a group in tiles.cl, and the outputs along each side of a thread's square.
struct ThreadGrid {
  int64_t down;
  int64_t across;
  int64_t size;

  int64_t threads() const { return down * across; }
  /// Enough terms that each thread loads a Four of columns.
  int64_t depth() const { return std::min(std::max<int64_t>(8, 4 * down / size), threads()); }
  int64_t shared_elements() const { return depth() * ((down + across) * size + 8); }
};

std::vector<ThreadGrid> grids_for(const jit::Batch& batch, int64_t bytes) {
  const auto square = [](int64_t threads, int64_t size) {
    const int64_t down = int64_t{1} << (std::bit_width<uint64_t>(threads) - 1) / 2;
    return ThreadGrid{down, threads / down, size};
  };
  // A CPU gains nothing from a choice.
  if (batch.context().info().software) return {square(batch.group_threads(64), 4)};
  std::vector<ThreadGrid> grids{square(batch.group_threads(256), 4), {1, batch.group_threads(32), 4}};
  if (bytes == 4) grids.push_back(square(batch.group_threads(256), 8));
  std::erase_if(grids, [&](const ThreadGrid& grid) {
    return grid.shared_elements() * bytes > batch.context().limits().shared_bytes;
  });
  return grids;
}

/// The times are an H200's.
ProductTiling tiling_of(const ThreadGrid& grid) {
  const int64_t rows = grid.down * grid.size;
  const int64_t columns = grid.across * grid.size;
  const double shared_ns = tuning::products::kJitOutputNs * static_cast<double>(rows * columns) +
                           tuning::products::kJitLineNs * static_cast<double>(rows + columns);
  return {rows, columns, 4096 / grid.size / grid.threads(), shared_ns,
          shared_ns + tuning::products::kJitAloneNs};
}

ProductLimits jit_product_limits(const Device& device, DType dtype) {
  const int64_t bytes = jit::Context::of(device)->launch_bytes();
  return {bytes / itemsize(dtype), bytes * kMultiplicationsPerByte, kChainLength << kStackLevels};
}

jit::Arguments records_of(const dialect::ProductIndices& indices) {
  using jit::Argument;
  return {Argument::record("batch_radix", indices.batch_radix),
          Argument::record("column_radix", indices.column_radix),
          Argument::record("term_radix", indices.term_radix),
          Argument::record("batch_in_a", indices.batch_in_a),
          Argument::record("batch_in_b", indices.batch_in_b),
          Argument::record("batch_in_out", indices.batch_in_out),
          Argument::record("column_in_b", indices.column_in_b),
          Argument::record("column_in_out", indices.column_in_out),
          Argument::record("term_in_a", indices.term_in_a),
          Argument::record("term_in_b", indices.term_in_b),
          Argument::record("row_steps", indices.row_steps),
          Argument::record("down", indices.down),
          Argument::record("across", indices.across),
          Argument::record("division", indices.division)};
}

void launch_product(const Device& device, const ProductJob& job) {
  jit::Batch batch(device);
  const DType dtype = job.dtype();
  const bool wide = is_float(dtype) ? is_f64_on(batch.context(), dtype, Divides::no) : itemsize(dtype) == 8;
  const std::vector<ThreadGrid> grids = grids_for(batch, itemsize(dtype));
  std::vector<ProductTiling> tilings(grids.size());
  std::ranges::transform(grids, tilings.begin(), tiling_of);
  const DeviceInfo& info = batch.context().info();
  // WebGPU does not tell.
  const int64_t multiprocessors =
      info.compute_units > 0 ? info.compute_units
                             : (info.software || info.integrated ? tuning::products::kGuessedSmallUnits
                                                                 : tuning::products::kGuessedCardUnits);
  const GpuProduct plan(job, {tilings, multiprocessors, jit_product_limits(device, dtype)});

  // A CPU is slow to compile, so it unrolls little, and its kernel for patches serves matrices too.
  jit::KernelName kernel{
      "ops/products/engine/each.cl",
      "multiply_each",
      {{"FLOATS", is_float(dtype)}, {"WIDE", wide}, {"PATCHES", job.has_patches || info.software}}};
  const int64_t threads =
      plan.tiling ? grids[*plan.tiling].threads() : batch.group_threads(tuning::products::kJitChainThreads);
  kernel.constants.insert(kernel.constants.end(), {{"THREADS", threads}, {"AHEAD", info.software ? 1 : 8}});
  if (plan.tiling) {
    const ThreadGrid& grid = grids[*plan.tiling];
    kernel.file = "ops/products/engine/tiles.cl";
    kernel.function = "multiply_tiles";
    kernel.constants.insert(kernel.constants.end(), {{"DOWN", grid.down},
                                                     {"ACROSS", grid.across},
                                                     {"SIZE", grid.size},
                                                     {"DEPTH", grid.depth()},
                                                     {"CHAIN", kChainLength},
                                                     {"LEVELS", kStackLevels},
                                                     {"UNROLLS", !info.software}});
  }
  const auto& division = plan.indices.division;
  multiply_by_pieces(device, job, division.piece_terms, [&](void* totals) {
    batch.add(kernel, plan.tiling ? division.tasks : ceil_div(division.tasks, threads),
              records_of(plan.indices) +
                  jit::Arguments{{"a_values", plan.a}, {"b_values", plan.b}, {"totals", totals}});
    batch.submit();
  });
}

}  // namespace

ProductKernels ProductKernels::jit() { return {jit_product_limits, launch_product}; }

}  // namespace isokern::detail
