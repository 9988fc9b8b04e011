#include <bit>
#include <optional>
#include <utility>

#include "isokern/detail/cuda_reduce.cuh"
#include "ops/arrays/cuda/packed_lines.cuh"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/reduce/short_lines.cuh"
#include "ops/arrays/reduce/spread_lines.cuh"
#include "ops/arrays/reduce/tiles.cuh"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail {
namespace {

int run_bits_of(const ArrayOperands& operands) { return reduced_run_bits(itemsize(operands.dtype)); }

Elements input_of(const ArrayOperands& operands) {
  return {operands.input, operands.input_dtype, operands.dtype};
}

/// A launch for `lines` of up to `longest` elements, whose rows are not folded.
TileReduction plan_rows(const CudaScope& scope, const ArrayOperands& operands, const Walk& lines,
                        int64_t longest, const TileShape& shape, int abreast_bits, const Totals& totals) {
  const int64_t abreast = ceil_div(lines.count(), 1 << shape.row_bits);
  const int64_t tiles = ceil_div(longest, 1 << shape.slot_bits);
  const int64_t enough = int64_t{scope.multiprocessors()} * tuning::reduce::kEnoughBlocksPerSm;
  // Two tiles need no tile state.
  int rounds = tiles == 2 ? 2 : 1;
  while (rounds < tiles && rounds < 1 << shape.thread_bits && abreast * ceil_div(tiles, 2 * rounds) >= enough)
    rounds *= 2;
  const int64_t units = ceil_div(tiles, rounds);
  return {.shape = shape,
          .input = TileMover(input_of(operands), lines, operands.along, kInput, shape, abreast_bits),
          .length = operands.along.count(),
          .tiles_abreast = abreast,
          .units = units,
          .rounds = rounds,
          .group_bits = shape.slot_bits,
          .tile_state = RowTileState(shape.thread_bits, lines.count(), 0, units - 1),
          .totals = totals,
          .position = operands.position,
          .heads = operands.heads};
}

template <class Operator>
void launch_tiles(const CudaScope& scope, const Operator& op, TileReduction job) {
  const TileStateMemory memory = job.tile_state.reserve<typename Operator::Value>(scope);
  launch(scope, reduce_tiles<Operator>, {job.tiles_abreast * job.units, kTileThreads}, op, job);
}

/// A reduction whose lines are rows.
TileReduction plan_lines(const CudaScope& scope, const ArrayOperands& operands, int abreast_bits = 0) {
  Totals totals{Offsets(operands.lines, kOutput)};
  if (locates(operands.op)) {
    totals.marks = static_cast<int64_t*>(operands.output);
  } else {
    totals.elements = {operands.output, operands.output_dtype, operands.dtype};
  }
  const int64_t length = operands.along.count();
  return plan_rows(scope, operands, operands.lines, length, {run_bits_of(operands), length, abreast_bits},
                   abreast_bits, totals);
}

/// A slow axis of the lines along which memory is dense.
struct Fold {
  int64_t length;  ///< The indices between neighbours on it.
  Walk::Axis axis;
  Walk all;  ///< Along one line after another.
};

/// None if lines, or the first few indices of one, are neighbours already.
std::optional<Fold> fold_of(const ArrayOperands& operands) {
  const Walk& along = operands.along;
  const Walk& lines = operands.lines;
  Fold fold{0, {}, along};
  int64_t apart = 1;
  for (int k = 0; k < along.rank; apart *= along.axes[k++].extent) {
    if (apart >= tuning::reduce::kShortestFoldElements && is_denser(along.axes[k], fold.axis, kInput))
      fold = {apart, along.axes[k], along};
  }
  if (fold.length == 0 || std::abs(fold.axis.input) >= 1 << kSectorOfRowsBits) return {};
  if (is_denser(lines.axes[0], fold.axis, kInput) &&
      lines_abreast_bits(lines, along, kInput) >= kSectorOfRowsBits)
    return {};
  for (int k = 0; k < lines.rank && lines.count() > 1; ++k) {
    if (fold.all.rank == Walk::kMostAxes) return {};
    fold.all.axes[fold.all.rank++] = lines.axes[k];
  }
  return fold;
}

/// A reduction whose rows hold whole lines, or at least many folds.
std::optional<TileReduction> plan_short_folds(const CudaScope& scope, const ArrayOperands& operands,
                                              const Fold& fold) {
  const int64_t tile = int64_t{kTileThreads} << run_bits_of(operands);
  const Offsets all(fold.all, kInput);
  if (std::min(operands.along.count(), fold.length * tuning::reduce::kFewestFoldsInRow) > tile ||
      !all.is_narrow() || !is_native(operands.input_dtype, operands.dtype))
    return {};
  TileReduction job = plan_lines(scope, operands);
  job.short_folds = ShortFolds(operands, all, job.shape, static_cast<int>(fold.length));
  return job;
}

/// The first of two launches, whose rows are folds. It lacks its totals.
std::optional<TileReduction> plan_folds(const ArrayOperands& operands, const Fold& found) {
  const int64_t fold = found.length;
  const int64_t length = operands.along.count();
  const int run_bits = run_bits_of(operands);
  const int run = 1 << run_bits;
  if (operands.lines.count() * length < tuning::reduce::kFewestFoldedElements || fold < run) return {};

  // The folds of the next lines may be near too.
  const Walk::Axis& across = operands.lines.axes[0];
  const int64_t neighbours =
      found.axis.extent * (is_denser(across, operands.along.axes[0], kInput) ? across.extent : 1);
  const int abreast_bits = std::min(bits_for(neighbours), kLineOfRowsBits);
  const TileShape shape(run_bits, fold % run == 0 ? fold : fold + run, abreast_bits);
  // Tiles overlap by a group, or an eighth, unless each fold starts one.
  const int group_bits =
      std::clamp(lowest_bit(fold), std::max(shape.slot_bits - 3, run_bits), shape.slot_bits);
  const int overlap = fold % (1 << group_bits) == 0 ? 0 : 1 << group_bits;
  const int64_t folds = found.all.count() / fold;
  return TileReduction{
      .shape = shape,
      .input = TileMover(input_of(operands), {}, found.all, kInput, shape, abreast_bits, fold),
      .length = length,
      .folding = {fold, folds, Divider(length), overlap},
      .tiles_abreast = ceil_div(folds, 1 << shape.row_bits),
      .units = ceil_div(fold, (1 << shape.slot_bits) - overlap),
      .group_bits = group_bits};
}

/// Totals short groups of each line in the order of memory, and then those totals.
template <class Operator>
void reduce_folded(const CudaScope& scope, const Operator& op, const ArrayOperands& operands,
                   TileReduction folded) {
  const int64_t groups = ceil_div(folded.length, 1 << folded.group_bits);
  const int64_t lines = operands.lines.count();
  const auto elements = scratch<typename Operator::Element>(scope.device(), lines * groups);
  const auto indices = kLocates<Operator> ? scratch<int64_t>(scope.device(), lines * groups) : nullptr;

  ArrayOperands upper = operands;
  upper.input = elements.get();
  upper.input_dtype = operands.dtype;
  upper.along = {1, {{groups, 1, 0}}};
  int64_t pitch = groups;
  for (Walk::Axis& across : upper.lines.axes) across.input = std::exchange(pitch, pitch * across.extent);

  folded.totals = {Offsets(upper.lines, kInput), input_of(upper), indices.get()};
  launch_tiles(scope, op, folded);
  TileReduction job = plan_lines(scope, upper);
  job.indices = indices.get();
  launch_tiles(scope, op, job);
}

bool repays_packed_engine(const ArrayOperands& operands) {
  const int64_t length = operands.along.count();
  return operands.lines.count() * length >= tuning::reduce::kFewestPackedElements &&
         (length >= tuning::reduce::kShortestRaggedElements ||
          length % tuning::reduce::kPackedWarpElements == 0) &&
         operands.output_dtype == operands.dtype;
}

template <class T>
struct StoreTotal {
  T* output;
  int64_t stride;

  __device__ void operator()(int64_t line, T total) const { output[line * stride] = total; }
};

template <class Operator>
void reduce_lines(const CudaScope& scope, const Operator& op, const ArrayOperands& operands) {
  using T = typename Operator::Element;
  // Extremes of 64 bits spend longer on the packed engine's shuffles than on memory.
  if constexpr (!kLocates<Operator> && (sizeof(T) == 4 || std::is_same_v<Operator, Add<T>>)) {
    if (repays_packed_engine(operands) && PackedInput<T>::suits(operands)) {
      return cuda_reduce(scope, op, PackedInput<T>(operands),
                         {operands.lines.count(), operands.along.count(), 1},
                         StoreTotal<T>{static_cast<T*>(operands.output), operands.lines.axes[0].output});
    }
  }
  const bool has_native_output = kLocates<Operator> || is_native(operands.output_dtype, operands.dtype);
  if (has_native_output && SpreadLines::suits(operands)) {
    const SpreadReduction job{SpreadLines(operands), {operands.lines, kOutput}, operands.output};
    return launch(scope, reduce_spread_lines<Operator>, job.lines.launch_shape(), op, job);
  }
  if (has_native_output && has_short_lines(scope, operands, operands.input_dtype, kInput)) {
    const ShortReduction<T> job{{static_cast<const T*>(operands.input), operands, kInput},
                                {operands.output, operands, kOutput},
                                operands.lines.count(),
                                static_cast<int>(operands.along.count())};
    const auto kernel = job.length <= tuning::lines::kLongestInSmallChunks
                            ? reduce_short_lines<Operator, kSmallChunk>
                            : reduce_short_lines<Operator, kChunk>;
    return launch(scope, kernel,
                  {ceil_div(job.lines, tuning::lines::kShortLineThreads), tuning::lines::kShortLineThreads},
                  op, job);
  }
  if (const std::optional<Fold> fold = fold_of(operands)) {
    if (const auto job = plan_short_folds(scope, operands, *fold)) return launch_tiles(scope, op, *job);
    if (const auto folded = plan_folds(operands, *fold)) return reduce_folded(scope, op, operands, *folded);
  }
  TileReduction job = plan_lines(scope, operands, lines_abreast_bits(operands.lines, operands.along, kInput));
  job.narrow_runs = NarrowRuns(operands, job.shape);
  launch_tiles(scope, op, job);
}

template <class Operator>
__global__ void push_blocks(Operator op, BlockCover cover, const typename Operator::Element* elements,
                            const int64_t* marks, Carry<typename Operator::Value>* carry) {
  auto advanced = *carry;
  for (int64_t block = 0; advanced.count < cover.end; ++block) {
    advanced.push(op, marked<Operator>(elements[block], kHasMarks<Operator> ? marks[block] : 0),
                  cover.size_at(advanced.count));
  }
  *carry = advanced;
}

template <class Operator>
void advance_with(const CudaScope& scope, const Operator& op, const ArrayOperands& operands) {
  const int64_t length = operands.along.count();
  // Every block of the cover is launched as if it were the largest, so that one stays well below the whole.
  const BlockCover cover{operands.position, operands.position + length,
                         static_cast<int64_t>(std::bit_ceil<uint64_t>(ceil_div(length, 32)))};
  const int64_t blocks = cover.count();
  const auto elements = scratch<typename Operator::Element>(scope.device(), blocks);
  const auto marks = kHasMarks<Operator> ? scratch<int64_t>(scope.device(), blocks) : nullptr;
  const Walk same_line{1, {{blocks, 0, 1}}};
  const Totals totals{
      Offsets(same_line, kOutput), {elements.get(), operands.dtype, operands.dtype}, marks.get()};
  TileReduction job =
      plan_rows(scope, operands, same_line, cover.largest, {run_bits_of(operands), INT64_MAX, 0}, 0, totals);
  job.cover = cover;
  launch_tiles(scope, op, job);
  launch(scope, push_blocks<Operator>, {1, 1}, op, cover, elements.get(), marks.get(),
         static_cast<Carry<typename Operator::Value>*>(operands.state));
}

void reduce_on_gpu(const Device& device, const ArrayOperands& operands) {
  const CudaScope scope(device);
  if (operands.state != nullptr) return advance_state(scope, operands);
  visit_reduce_operator(operands.dtype, operands.op,
                        [&](const auto& op) { reduce_lines(scope, op, operands); });
}

}  // namespace

void advance_state(const CudaScope& scope, const ArrayOperands& operands) {
  const auto advance = [&](const auto& op) { advance_with(scope, op, operands); };
  if (operands.heads != nullptr) return visit_scan_operator(operands.dtype, operands.op, true, advance);
  visit_reduce_operator(operands.dtype, operands.op, advance);
}

ReduceKernels ReduceKernels::cuda() { return {reduce_on_gpu}; }

}  // namespace isokern::detail
