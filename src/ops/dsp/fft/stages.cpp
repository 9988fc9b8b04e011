#include "ops/dsp/fft/stages.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "ops/dsp/fft/factors.hpp"
#include "ops/dsp/fft/plan.hpp"
#include "ops/dsp/fft/transform.hpp"

namespace isokern::detail {
namespace {

using Kernel = StageLaunch::Kernel;

struct PreparedStage {
  Kernel kernel;
  int64_t group_threads;
  int64_t tile_bytes;
  dialect::Stage shape;
  Array schedule;
};

struct StageTables final : FftTables {
  Array twiddles;
  std::vector<PreparedStage> stages;
};

/// A pass that leaves blocks of m has (radix - 1) m, so the next pass's start where its block is m long.
Array twiddles_of(std::span<const int> radices, DType dtype) {
  const int64_t length = product_of(radices);
  return conjugate_points(length, dtype, [&](int64_t index) {
    int64_t block = length;
    for (const int radix : radices) {
      const int64_t left = block / radix;
      if (const int64_t at = index - (length - block); at < block - left)
        return point_at_fraction((at / left + 1) * (at % left), block);
      block = left;
    }
    return UnitPoint{};
  });
}

/// As in_shared.cl describes it.
Array schedule_of(std::span<const int> radices) {
  const Placement placement(radices);
  const std::vector<uint32_t> inputs = placement.inputs();
  std::vector<uint32_t> schedule(4 * radices.size());
  size_t block = inputs.size();
  for (size_t pass = 0; pass < radices.size(); block /= radices[pass++]) {
    const size_t left = block / radices[pass];
    const size_t row[] = {static_cast<size_t>(radices[pass]), static_cast<size_t>(placement.stride(pass)),
                          left, schedule.size()};
    std::ranges::copy(row, &schedule[4 * pass]);
    const std::vector<uint32_t> bins = left == 1 ? placement.bins() : std::vector<uint32_t>();
    for (size_t i = 0; i < inputs.size() / radices[pass]; ++i)
      schedule.push_back(left == 1 ? bins[i] : inputs[i / left * block + i % left] | i % left << 16);
  }
  return Array::from(schedule);
}

/// How many of the passes that are left make the next stage. Lines that are not whole transforms lie
/// across memory, so a tile needs several for its accesses to be wide.
size_t passes_of_stage(std::span<const int> left, bool is_first, int64_t capacity, int64_t large_capacity) {
  if (Placement(left).footprint() <= (is_first ? std::max(capacity, large_capacity) : capacity * 3 / 10))
    return left.size();
  size_t passes = 1;
  while (passes < left.size() && Placement(left.first(passes + 1)).footprint() <= capacity / 16) ++passes;
  return passes;
}

PreparedStage prepare_stage(const Device& device, std::span<const int> radices, dialect::Stage shape,
                            DType dtype, const StageLimits& limits) {
  const int64_t threads = limits.group_threads;
  const int64_t tile_bytes = threads * kTileBytesPerThread;
  const bool is_whole = shape.stride * shape.rest == 1 && shape.length >= threads;
  const int64_t trading_bytes = dtype == DType::complex64 ? tile_bytes : 2 * tile_bytes;
  if (radices[0] == 16 && std::has_single_bit(shape.length) && shape.length <= 16 * threads &&
      (dtype == DType::complex64 || (is_whole && trading_bytes <= limits.large_tile_bytes))) {
    shape.lanes = shape.length / 16;
    shape.group_lines = threads / shape.lanes;
    return {is_whole ? Kernel::whole : Kernel::in_registers, threads, trading_bytes, shape, {}};
  }
  shape.footprint = Placement(radices).footprint();
  const int64_t line_bytes = shape.footprint * itemsize(dtype);
  const int64_t group_threads = line_bytes > tile_bytes ? 2 * threads : threads;
  shape.passes = radices.size();
  shape.group_lines = std::bit_floor<uint64_t>(std::clamp<int64_t>(tile_bytes / line_bytes, 1, threads));
  shape.lanes = group_threads / shape.group_lines;
  return {Kernel::in_shared, group_threads, shape.group_lines * line_bytes, shape,
          schedule_of(radices).to(device)};
}

dialect::Framing line_framing(Frames frames, const FftTables& tables) {
  frames.end = std::min(frames.end, tables.length);
  const bool in_pairs = frames.step == 2 &&
                        (frames.pitch | frames.length | frames.first | frames.hop) % 2 == 0 &&
                        reinterpret_cast<uintptr_t>(frames.data) % itemsize(tables.dtype) == 0;
  return framing_of(frames, in_pairs ? 2 : 1);
}

StageLaunch launch_of(const StageTables& tables, const PreparedStage& stage, const FftJob& job) {
  dialect::Stage shape = stage.shape;
  shape.lines = job.lines * shape.stride * shape.rest;
  return {stage.kernel,
          ceil_div(shape.lines, shape.group_lines),
          stage.group_threads,
          stage.tile_bytes,
          shape,
          line_framing(job.from, tables),
          line_framing(job.to, tables),
          job.scale,
          job.from.data,
          job.from.factors,
          job.from.marking.table,
          job.to.data,
          job.to.factors,
          tables.twiddles.raw_data(),
          stage.schedule.raw_data(),
          job.spectrum};
}

bool fuses(const StageTables& tables) {
  const auto is_fusable = [](const PreparedStage& stage) {
    return stage.kernel == Kernel::whole || (stage.kernel == Kernel::clustered && stage.shape.rest == 1) ||
           (stage.kernel == Kernel::in_registers && stage.shape.length == kFusedStage);
  };
  return is_fusable(tables.stages.front()) && is_fusable(tables.stages.back());
}

}  // namespace

std::shared_ptr<const FftTables> prepare_stages(const Device& device, int64_t length, DType dtype,
                                                const StageLimits& limits) {
  const std::vector<int> radices = radices_of(length);
  auto tables = std::make_shared<StageTables>();
  tables->length = length;
  tables->dtype = dtype;
  tables->twiddles = twiddles_of(radices, dtype).to(device);
  tables->bytes = tables->twiddles.size_bytes();
  const int64_t capacity = limits.group_threads * kTileBytesPerThread / itemsize(dtype);
  for (std::span<const int> left = radices; !left.empty();) {
    const size_t passes =
        passes_of_stage(left, tables->stages.empty(), capacity, limits.large_tile_bytes / itemsize(dtype));
    dialect::Stage shape{};
    shape.length = product_of(left.first(passes));
    shape.stride = length / product_of(left);
    shape.rest = product_of(left.subspan(passes));
    shape.twiddles = length - product_of(left);
    tables->stages.push_back(prepare_stage(device, left.first(passes), shape, dtype, limits));
    left = left.subspan(passes);
  }
  if (limits.has_clusters && dtype == DType::complex64 &&
      (length == kClusteredPoints || length == 16 * kClusteredPoints)) {
    // The stages are of 256, 256 and perhaps 16 points, and the second takes on the other of the last two.
    tables->stages[1].kernel = Kernel::clustered;
    tables->stages.erase(tables->stages.begin() + (length == kClusteredPoints ? 0 : 2));
  }
  return tables;
}

std::array<std::shared_ptr<void>, 2> run_stages(const Device& device, const FftJob& job,
                                                FunctionRef<void(const StageLaunch&)> launch) {
  const auto& tables = static_cast<const StageTables&>(*job.tables);
  const int64_t per_transform = std::ssize(tables.stages);
  const int64_t fused = job.spectrum != nullptr && fuses(tables) ? 1 : 0;
  const int64_t steps = per_transform * (job.spectrum != nullptr ? 2 : 1) - fused;
  // With factors, the spectrum is that of Bluestein's method.
  const Scratch allowed =
      job.spectrum != nullptr && job.from.factors == nullptr ? Scratch::sparing : Scratch::ample;
  const int64_t line_bytes = tables.length * itemsize(tables.dtype);
  const int64_t batch =
      steps == 1 ? job.lines : std::clamp<int64_t>(batch_bytes(device, allowed) / line_bytes, 1, job.lines);
  std::array<std::shared_ptr<void>, 2> scratch;
  for (int64_t k = 0; k < std::min<int64_t>(steps - 1, 2); ++k)
    scratch.at(k) = scratch_bytes(device, batch * line_bytes);

  for (int64_t first = 0; first < job.lines; first += batch) {
    Frames from = job.from.from_line(first);
    for (int64_t turn = 0; turn < steps; ++turn) {
      const bool is_last = turn + 1 == steps;
      const Frames between = Frames::of({scratch.at(turn % 2).get(), tables.dtype, tables.length});
      FftJob step{&tables, std::min(batch, job.lines - first), from,
                  is_last ? job.to.from_line(first) : between, is_last ? job.scale : 1};
      const bool multiplies = job.spectrum != nullptr && turn + 1 == per_transform;
      if (multiplies) (fused != 0 ? step.spectrum : step.to.factors) = job.spectrum;
      if (multiplies && fused == 0) step.to.exchanged = true;
      StageLaunch next =
          launch_of(tables, tables.stages[turn < per_transform ? turn : turn - per_transform + fused], step);
      next.stage.spectrum_pitch = multiplies ? job.spectrum_pitch : 0;
      next.stage.first_transform = job.from.first_line + first;
      next.stage.transforms_per_row = job.from.per_row;
      launch(next);
      from = between;
    }
  }
  return scratch;
}

}  // namespace isokern::detail
