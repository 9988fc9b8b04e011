#include "ops/dsp/fft/stages.hpp"

#include <algorithm>

#include "isokern/detail/memory.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

using Kernel = StageLaunch::Kernel;

bool has_mirrors(const Frames& frames) { return frames.real_length > 0 && frames.real_length % 2 == 0; }

/// How many of the lines lie side by side, closer than the points of each.
int64_t interleaving(const Frames& frames, int64_t lines) {
  const bool has_rows = frames.per_row > 1;
  if (frames.step <= 2 || (has_rows ? frames.hop + frames.skip : frames.pitch) >= frames.step) return 1;
  return has_rows ? std::min(frames.per_row, lines) : lines;
}

// Whether lines.cl can read or write them.
bool reads_to_registers(const Frames& from) {
  return from.step <= 2 && from.real_length == 0 && from.window == nullptr;
}
bool writes_from_registers(const Frames& to) { return to.step <= 2 && !has_mirrors(to); }

bool is_in_pairs(const Frames& frames, DType dtype) {
  return frames.gap == 1 &&
         (frames.step | frames.pitch | frames.length | frames.first | frames.hop | frames.skip) % 2 == 0 &&
         reinterpret_cast<uintptr_t>(frames.data) % itemsize(dtype) == 0;
}

/// Whether every line has all its `points`, as complex numbers that need no treatment.
bool is_plain(const Frames& frames, DType dtype, int64_t points) {
  return is_in_pairs(frames, dtype) && frames.factors == nullptr && frames.window == nullptr &&
         frames.marking.table == nullptr && frames.lowest == 0 && frames.end >= points && frames.first >= 0 &&
         frames.first + (frames.per_row - 1) * frames.hop + (points - 1) * frames.step < frames.length;
}

dialect::Framing line_framing(Frames frames, const FftTables& tables) {
  frames.end = std::min(frames.end, tables.length);
  return framing_of(frames, is_in_pairs(frames, tables.dtype) ? 2 : 1);
}

/// Returns false if no kernel in registers does this stage.
bool place_in_registers(StageLaunch& launch, const StageTables& tables, const FftJob& job) {
  const dialect::Stage& shape = launch.stage;
  const bool is_whole = shape.length == tables.length;
  const bool is_fused = job.spectrum != nullptr;
  const int64_t bytes = itemsize(tables.dtype);
  const Tiling tiling = register_tiling(shape.length, bytes, is_whole, is_fused, tables.limits);
  const bool can_write =
      is_whole && !is_fused
          ? job.to.step == 2 && is_plain(job.to, tables.dtype, std::max(launch.output.end, shape.length))
          : writes_from_registers(job.to);
  if (tiling.threads == 0 || !reads_to_registers(job.from) || !can_write) return false;
  launch.kernel = is_whole ? Kernel::whole : Kernel::in_registers;
  launch.groups = ceil_div(job.lines * shape.stride * shape.rest, tiling.lines);
  launch.group_threads = tiling.threads;
  launch.tile_bytes = tiling.threads * kTileBytesPerThread * bytes / 8;
  return true;
}

/// A round's members are `apart` lines from each other if the lines are short, and else so many points.
dialect::Rounds rounds_of(uint32_t order, uint32_t lines, uint32_t per_line, uint32_t members) {
  const bool is_short = order == ORDER_SHORT;
  const uint32_t apart = ceil_div(is_short ? lines : per_line, members);
  (is_short ? lines : per_line) = apart;
  dialect::Rounds rounds{};
  rounds.items = lines * per_line;
  rounds.across = order == ORDER_ACROSS ? 1 : 0;
  rounds.divisor = order == ORDER_ACROSS ? lines : per_line;
  rounds.reciprocal = dialect::reciprocal_of(rounds.divisor);
  (is_short ? rounds.lines_apart : rounds.points_apart) = apart;
  return rounds;
}

void plan_rounds(StageLaunch& launch, const FftJob& job, uint32_t sides) {
  dialect::Stage& shape = launch.stage;
  if (shape.reads == READS_HALVES) {
    launch.loads = rounds_of(launch.input.order == ORDER_ACROSS ? ORDER_ACROSS : ORDER_ALONG,
                             shape.group_lines, shape.length / 2, ROUND);
  } else {
    launch.loads = rounds_of(launch.input.order, shape.group_lines, shape.length,
                             job.from.real_length > 0 ? ROUND / 2 : ROUND);
  }
  const uint32_t points = job.to.real_length / 2;
  shape.mirror_column = points % shape.stride;
  shape.mirror_index = points / shape.stride;
  // A line that has its own mirrors ends halfway.
  const uint32_t last = has_mirrors(job.to) && sides == 1 ? points / 2 : launch.output.end - 1;
  launch.stores =
      rounds_of(launch.output.order, shape.group_lines / sides,
                std::min(last / shape.stride + 1, shape.length), has_mirrors(job.to) ? ROUND / 2 : ROUND);
}

/// Numbers a stage's lines in the order of memory, and says what they need of a tile.
TileNeed arrange_lines(StageLaunch& launch, const StageTables& tables, const FftJob& job) {
  dialect::Stage& shape = launch.stage;
  const int64_t bytes = itemsize(tables.dtype);
  const int64_t read = interleaving(job.from, job.lines);
  const int64_t written = interleaving(job.to, job.lines);
  const bool is_whole = shape.length == tables.length;
  shape.interleaved = is_whole ? 1 : (read > 1 ? read : std::min(written, tuning::fft::kTurnedTransforms));
  const bool is_short = is_whole && shape.length < tuning::fft::kShortLinePoints;
  const auto order_of = [&](const Frames& frames, bool across) {
    if (across) return ORDER_ACROSS;
    return is_short && frames.per_row == 1 ? ORDER_SHORT : ORDER_ALONG;
  };
  launch.input.order = order_of(job.from, shape.stride * shape.rest > 1 || read > 1);
  launch.output.order = order_of(job.to, shape.stride > 1 || written > 1);

  TileNeed need{shape.length, shape.footprint, bytes};
  if (launch.input.order == ORDER_ACROSS || launch.output.order == ORDER_ACROSS) {
    const bool has_real_columns = (read > 1 && job.from.gap != 1) || (written > 1 && job.to.gap != 1);
    need.across_bytes = has_real_columns ? bytes / 2 : bytes;
  }
  need.sides = has_mirrors(job.to) && shape.stride > 1 ? 2 : 1;
  need.lanes = job.spectrum != nullptr ? shape.part_length : 0;
  // With mirrors these are pairs of columns, of which one or two may be a column with itself.
  shape.columns = need.sides == 2 ? (shape.stride + 2 - job.to.real_length / 2 % shape.stride % 2) / 2
                                  : shape.stride * shape.rest;
  launch.lines = ceil_div(job.lines, shape.interleaved) * shape.interleaved * shape.columns * need.sides;
  return need;
}

void place_in_shared(StageLaunch& launch, const StageTables& tables, const PreparedStage& stage,
                     const FftJob& job, const TileNeed& need, const Tiling& tiling) {
  dialect::Stage& shape = launch.stage;
  const int64_t bytes = need.point_bytes;
  const auto is_direct = [&](const Frames& frames, uint32_t order, int64_t radix, int64_t shortest) {
    return radix > 1 && frames.real_length == 0 && is_plain(frames, tables.dtype, tables.length) &&
           (order != ORDER_SHORT || shape.length / radix * bytes >= shortest);
  };
  const bool has_halves =
      shape.parts == 2 * ROUND && job.from.real_length == 0 && 2 * int64_t{launch.input.end} <= tables.length;
  if (shape.passes > 1 && has_halves) shape.reads = READS_HALVES;
  if (shape.passes > 1 &&
      is_direct(job.from, launch.input.order, shape.parts, tuning::fft::kShortestReadBytes))
    shape.reads = READS_DIRECTLY;
  shape.writes_directly =
      is_direct(job.to, launch.output.order, stage.passes.back().radix, tuning::fft::kShortestWriteBytes);
  shape.lines_reciprocal = dialect::reciprocal_of(shape.group_lines);
  shape.footprint = line_pitch(need, tiling, tables.limits);
  // So many lines lie in different banks, and share their twiddles.
  shape.across_tile = shape.group_lines * bytes >= kBankBytes && shape.footprint % 2 == 1;
  plan_rounds(launch, job, need.sides);
  std::ranges::copy(stage.passes, launch.passes);
  launch.kernel = Kernel::in_shared;
  launch.groups = ceil_div(launch.lines, shape.group_lines);
  launch.group_threads = tiling.threads;
  constexpr int64_t kQuadBytes = sizeof(dialect::Quad);
  launch.line_table = ceil_div(shape.group_lines * shape.footprint * bytes, kQuadBytes);
  launch.tile_bytes = launch.line_table * kQuadBytes + shape.group_lines * kLineTableBytes;
}

StageLaunch launch_of(const StageTables& tables, const PreparedStage& stage, const FftJob& job) {
  StageLaunch launch{};
  launch.stage = stage.shape;
  launch.stage.transforms = job.lines;
  launch.input = line_framing(job.from, tables);
  launch.output = line_framing(job.to, tables);
  if (job.to.real_length > 0) launch.output.end = job.to.real_length / 2 + 1;
  launch.scale = job.scale;
  launch.source = job.from.data;
  launch.source_factors = job.from.factors;
  launch.source_marks = job.from.marking.table;
  launch.destination = job.to.data;
  launch.destination_factors = job.to.factors;
  launch.twiddles = tables.twiddles.raw_data();
  launch.schedule = stage.schedule.raw_data();
  launch.window = job.from.window;
  launch.real_roots = job.from.real_length > 0 ? job.from.real_roots : job.to.real_roots;
  launch.spectrum = job.spectrum;
  const TileNeed need = arrange_lines(launch, tables, job);
  const Tiling tiling = quickest_tiling(need, launch.lines, tables.limits);
  launch.stage.group_lines = std::min(tiling.lines, launch.lines);
  if (!place_in_registers(launch, tables, job)) place_in_shared(launch, tables, stage, job, need, tiling);
  if (stage.is_clustered) launch.kernel = Kernel::clustered;
  return launch;
}

const Route& route_for(const StageTables& tables, const FftJob& job) {
  if (!tables.clustered.empty() && reads_to_registers(job.from) && writes_from_registers(job.to))
    return tables.clustered;
  // Two transforms side by side waste little of a sector.
  const bool interleaved = job.lines * tables.length > tuning::fft::kSmallJobPoints &&
                           std::max(interleaving(job.from, job.lines), interleaving(job.to, job.lines)) > 2;
  return tables.routes[interleaved][has_mirrors(job.to)];
}

/// Whether one launch can do a transform's last stage and the next one's first.
bool fuses(const StageTables& tables, const Route& route, bool keeps_interleaved) {
  const dialect::Stage& last = route.back().shape;
  if (route.back().is_clustered) return last.rest == 1;
  if (route.size() == 1) {
    return last.passes > 1 && (last.parts == kThreadPoints || last.parts <= ROUND) &&
           last.part_length <= tables.limits.most_threads;
  }
  return !keeps_interleaved && route.front().shape.length == kFusedStage && last.length == kFusedStage &&
         register_tiling(kFusedStage, itemsize(tables.dtype), false, true, tables.limits).threads > 0;
}

/// Scratch memory with `interleaved` transforms side by side.
Frames frames_between(void* memory, const FftTables& tables, int64_t interleaved) {
  Frames frames = Frames::of({memory, tables.dtype, tables.length * interleaved}, interleaved);
  frames.step *= interleaved;
  frames.skip = 2;
  return frames;
}

}  // namespace

std::optional<StageLaunch> launch_of_segments(const FftJob& job, const SegmentSteps& steps) {
  const auto& tables = static_cast<const StageTables&>(*job.tables);
  const Route& route = route_for(tables, job);
  if (route.size() > 1 || (job.spectrum != nullptr && !fuses(tables, route, false))) return {};
  StageLaunch launch = launch_of(tables, route.front(), job);
  launch.steps = steps;
  // Each row ends with a whole branch.
  if (const int64_t per_row = job.from.per_row; steps.branch > 0)
    launch.lines = job.lines / per_row * ceil_div(per_row, steps.branch) * steps.branch;
  return launch;
}

std::array<std::shared_ptr<void>, 2> run_stages(const Device& device, const FftJob& job,
                                                FunctionRef<void(const StageLaunch&)> launch) {
  const auto& tables = static_cast<const StageTables&>(*job.tables);
  const Route& route = route_for(tables, job);
  const int64_t interleaved = std::min(interleaving(job.from, job.lines), interleaving(job.to, job.lines));
  const int64_t per_transform = std::ssize(route);
  const int64_t fused = job.spectrum != nullptr && fuses(tables, route, interleaved > 1) ? 1 : 0;
  const int64_t steps = per_transform * (job.spectrum != nullptr ? 2 : 1) - fused;
  const int64_t line_bytes = tables.length * itemsize(tables.dtype);
  int64_t batch = job.lines;
  std::array<std::shared_ptr<void>, 2> scratch;
  if (steps > 1) {
    // With factors, the spectrum is that of Bluestein's method.
    const Scratch allowed =
        job.spectrum != nullptr && job.from.factors == nullptr ? Scratch::sparing : Scratch::ample;
    batch = std::clamp<int64_t>(batch_bytes(device, allowed) / line_bytes, 1, job.lines);
    if (batch > interleaved) batch -= batch % interleaved;
  }
  for (int64_t k = 0; k < std::min<int64_t>(steps - 1, 2); ++k)
    scratch.at(k) = scratch_bytes(device, batch * line_bytes);

  for (int64_t first = 0; first < job.lines; first += batch) {
    const int64_t count = std::min(batch, job.lines - first);
    Frames from = job.from.from_line(first);
    for (int64_t turn = 0; turn < steps; ++turn) {
      const bool is_last = turn + 1 == steps;
      const Frames between = frames_between(scratch.at(turn % 2).get(), tables, std::min(interleaved, count));
      FftJob step{&tables, count, from, is_last ? job.to.from_line(first) : between, is_last ? job.scale : 1};
      const bool multiplies = job.spectrum != nullptr && turn + 1 == per_transform;
      if (multiplies) (fused != 0 ? step.spectrum : step.to.factors) = job.spectrum;
      if (multiplies && fused == 0) step.to.exchanged = true;
      StageLaunch next =
          launch_of(tables, route[turn < per_transform ? turn : turn - per_transform + fused], step);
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
