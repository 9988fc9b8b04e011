#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "isokern/detail/threads.hpp"
#include "ops/arrays/operators.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/reduce/tile_kernels.hpp"
#include "ops/arrays/reduce/tiled.hpp"
#include "ops/arrays/tiles/panels.hpp"
#include "ops/arrays/tuning.hpp"

// Chooses the order in which a reduction on the CPU reads memory.
namespace isokern::detail::tiles {
namespace {

/// How many elements lie together in memory, among the lines, the first `length` elements of the first
/// `split` axes of `along`, and its other axes.
int64_t run_length(const Pass& pass, int split, int64_t length) {
  Walk::Axis axes[2 * Walk::kMostAxes];
  std::ranges::copy(pass.lines.axes, axes);
  Walk::Axis* along = std::ranges::copy(pass.along.axes, axes + Walk::kMostAxes).out - Walk::kMostAxes;
  const auto apart = [](const Walk::Axis& axis) { return distance(axis, kInput); };
  int64_t span = apart(std::ranges::min(axes, {}, apart));
  for (int k = 0; k < split; ++k) {
    along[k].extent = std::min(along[k].extent, length);
    length = ceil_div(length, along[k].extent);
  }
  std::ranges::sort(axes, {}, apart);
  int64_t run = 1;
  for (const Walk::Axis& axis : axes) {
    if (apart(axis) == INT64_MAX || apart(axis) / 2 >= span) break;
    run *= axis.extent;
    span = apart(axis) * axis.extent;
  }
  return std::min(run, tuning::reduce::kLongRunElements);
}

void reduce_lines(const Pass& pass) {
  const int rank = pass.along.rank;
  if (rank == 1 || pass.size() <= tuning::reduce::kGatheredElements) return reduce_in_tiles(pass);
  const int line_axes = pass.lines.count() == 1 ? 0 : pass.lines.rank;
  const int64_t gathered_run = run_length(pass, rank, tuning::reduce::kGatheredElements);
  const int64_t long_run = pass.size() * itemsize(pass.input_dtype) > tuning::reduce::kCachedInputBytes
                               ? tuning::reduce::kLongRunElements
                               : tuning::reduce::kCachedRunElements;
  const bool gather_turns = distance(pass.along.axes[0], kInput) > 1 &&
                            distance(pass.lines.axes[nearest_axis(pass.lines, kInput)], kInput) > 1;
  int best_split = 0;
  int64_t best_worth = -1;
  int64_t row_length = 1;
  for (int split = 1; split < rank; ++split) {
    row_length *= pass.along.axes[split - 1].extent;
    if (row_length < tuning::reduce::kShortestSplitRowElements || line_axes + rank - split > Walk::kMostAxes)
      continue;
    const int64_t run = run_length(pass, split, tuning::reduce::kStepElements);
    const bool saves_turning = gather_turns && row_length >= 2 * tuning::reduce::kRowEndElements &&
                               run_length(pass, split, 1) >= tuning::reduce::kStepElements;
    const bool saves_copying = split == 1 && !pass.adds_floats() && pass.along.axes[0].input == 1 &&
                               row_length >= tuning::reduce::kLongRunElements;
    if (run < 2 * gathered_run && !saves_turning && !saves_copying) continue;
    const int64_t worth =
        std::min(run, long_run) * row_length / (row_length + tuning::reduce::kRowEndElements);
    if (worth < best_worth) continue;
    best_split = split;
    best_worth = worth;
  }
  if (best_split == 0) return reduce_in_tiles(pass);
  reduce_across_rows(pass, best_split);
}

Walk in_memory_order(Walk walk) {
  std::ranges::sort(walk.axes, {}, [](const Walk::Axis& axis) {
    return std::pair(axis.extent == 1, distance(axis, kInput));
  });
  Walk merged{1, {walk.axes[0]}};
  for (int k = 1; k < walk.rank; ++k) {
    Walk::Axis& last = merged.axes[merged.rank - 1];
    if (walk.axes[k].input == last.input * last.extent) {
      last.extent *= walk.axes[k].extent;
    } else {
      merged.axes[merged.rank++] = walk.axes[k];
    }
  }
  return merged;
}

template <class Word>
bool has_zero(const void* floats, int64_t count) {
  const auto* words = static_cast<const Word*>(floats);
  return std::any_of(words, words + count, [](Word bits) { return static_cast<Word>(bits << 1) == 0; });
}

/// The order of its elements shows in an extreme of floats only as the sign of a zero. Returns whether the
/// results of the quickest order will do.
bool compare_in_memory_order(Pass pass) {
  const auto apart = [](const Walk::Axis& axis) { return distance(axis, kInput); };
  if (std::ranges::is_sorted(pass.along.axes, {}, apart)) return false;
  pass.along = in_memory_order(pass.along);
  reduce_lines(pass);
  const int64_t count = pass.lines.count();
  switch (itemsize(pass.output_dtype)) {
    case 2: return !has_zero<uint16_t>(pass.output, count);
    case 4: return !has_zero<uint32_t>(pass.output, count);
    default: return !has_zero<uint64_t>(pass.output, count);
  }
}

/// A sum of float32 whose lines come in packed pairs, as a sum of half as many complex numbers. That fills
/// vectors along the lines.
std::optional<Pass> as_pairs(Pass pass) {
  const Walk::Axis& pair = pass.lines.axes[0];
  if (pass.op != Op::sum || pair.extent != 2 || pair.input != 1 || pair.output != 1) return {};
  for (DType* dtype : {&pass.dtype, &pass.input_dtype, &pass.output_dtype}) {
    if (std::exchange(*dtype, DType::complex64) != DType::float32) return {};
  }
  std::shift_left(pass.lines.axes, std::end(pass.lines.axes), 1)[0] = {};
  pass.lines.rank = std::max(pass.lines.rank - 1, 1);
  auto odd =
      (reinterpret_cast<uintptr_t>(pass.input) | reinterpret_cast<uintptr_t>(pass.output)) / sizeof(float);
  for (Walk* walk : {&pass.lines, &pass.along}) {
    for (Walk::Axis& axis : walk->axes) {
      odd |= axis.input;
      axis = {axis.extent, axis.input / 2, axis.output / 2};
    }
  }
  if (odd % 2 != 0 || TileReduceKernels::best(pass.dtype, pass.op, pass.dtype).rows == nullptr) return {};
  return pass;
}

/// Adds one line to the state, a block at a time.
void advance_state(const Pass& line) {
  const Walk::Axis& along = line.along.axes[0];
  const BlockCover cover{line.position, line.position + along.extent, int64_t{1} << 62};
  for (int64_t done = 0, size = 0; done < along.extent; done += size) {
    size = cover.size_at(line.position + done);
    uint64_t bits = 0;
    int64_t index = 0;
    Pass block = line;
    block.input = static_cast<const char*>(line.input) + done * along.input * itemsize(line.input_dtype);
    block.along.axes[0].extent = size;
    block.output = &bits;
    block.output_dtype = line.dtype;
    block.indices = locates(line.op) ? &index : nullptr;
    reduce_in_tiles(block);
    with_standard_floats([&] {
      visit_reduce_operator(line.dtype, line.op, [&]<class Operator>(const Operator& op) {
        typename Operator::Value total;
        std::memcpy(&total, &bits, sizeof(typename Operator::Element));
        if constexpr (kLocates<Operator>) total.index = line.position + done + index;
        static_cast<Carry<typename Operator::Value>*>(line.state)->push(op, total, size);
      });
    });
  }
}

/// Cutting tiles would take longer than the work.
void reduce_short_row(const ArrayOperands& operands) {
  const auto kernels = TileReduceKernels::best(operands.dtype, operands.op, operands.dtype);
  const Tile tile{.data = const_cast<void*>(operands.input), .length = operands.along.count(), .step = 1};
  with_standard_floats([&] {
    if (!locates(operands.op)) return kernels.rows(tile, kernels.bits.flip, false, operands.output);
    uint64_t extreme = 0;
    kernels.rows(tile, kernels.bits.flip, false, &extreme);
    kernels.find_in_rows(tile, &extreme, static_cast<int64_t*>(operands.output));
  });
}

void reduce_on_cpu(const Device& device, const ArrayOperands& operands) {
  if (is_short_row(operands) && (locates(operands.op) || operands.output_dtype == operands.dtype))
    return reduce_short_row(operands);
  Pass pass{operands, device};
  if (pass.state != nullptr) return advance_state(pass);
  if (locates(pass.op)) {
    pass.indices = static_cast<int64_t*>(std::exchange(pass.output, nullptr));
    pass.output_dtype = pass.dtype;
  } else if (pass.op != Op::sum && is_float(pass.dtype) && compare_in_memory_order(pass)) {
    return;
  }
  reduce_lines(as_pairs(pass).value_or(pass));
}

}  // namespace
}  // namespace isokern::detail::tiles

namespace isokern::detail {

ReduceKernels ReduceKernels::cpu() { return {tiles::reduce_on_cpu}; }

}  // namespace isokern::detail
