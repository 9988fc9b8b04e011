#include <bit>
#include <optional>
#include <utility>

#include "isokern/detail/cuda_reduce.cuh"
#include "ops/arrays/cuda/packed_lines.cuh"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/reduce/tiles.cuh"

namespace isokern::detail {
namespace {

// The packed engine needs fewer instructions than tiles do, but a second launch for long lines, and it is
// slow at a line's ragged end.
constexpr int64_t kFewestPackedElements = 1 << 25;
constexpr int64_t kShortestRaggedLine = 1 << 15;
constexpr int64_t kPackedWarpElements = 1024;
// Fewer elements are read from the cache, out of order, sooner than a second launch would end.
constexpr int64_t kFewestFoldedElements = 1 << 19;
// A warp that reads shorter folds by their index still touches few cache lines.
constexpr int64_t kShortestFold = 8;
// A row must hold as many short folds for their loads to fill sectors.
constexpr int64_t kFewestFoldsInRow = 16;
// Blocks take several tiles each while that leaves a few waves of them.
constexpr int kEnoughBlocksPerSm = 16;

int run_bits_of(const ArrayOperands& operands) { return reduced_run_bits(itemsize(operands.dtype)); }

Elements input_of(const ArrayOperands& operands) {
  return {operands.input, operands.input_dtype, operands.dtype};
}

/// A launch for `lines` of up to `longest` elements, whose rows are not folded.
TileReduction plan_rows(const CudaScope& scope, const ArrayOperands& operands, const Walk& lines,
                        int64_t longest, const TileShape& shape, int abreast_bits, const Totals& totals) {
  const int64_t abreast = ceil_div(lines.count(), 1 << shape.row_bits);
  const int64_t tiles = ceil_div(longest, 1 << shape.slot_bits);
  const int64_t enough = int64_t{scope.multiprocessors()} * kEnoughBlocksPerSm;
  // Two tiles need no board.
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
          .board = RowBoard(shape.thread_bits, lines.count(), 0, units - 1),
          .totals = totals,
          .position = operands.position,
          .heads = operands.heads};
}

template <class Operator>
void launch_tiles(const CudaScope& scope, const Operator& op, TileReduction job) {
  const BoardMemory memory = job.board.reserve<typename Operator::Value>(scope);
  launch(scope, reduce_tiles<Operator>, {job.tiles_abreast * job.units, kTileThreads}, op, job);
}

/// A reduction whose lines are rows.
TileReduction plan_lines(const CudaScope& scope, const ArrayOperands& operands) {
  Totals totals{Offsets(operands.lines, kOutput)};
  if (locates(operands.op)) {
    totals.marks = static_cast<int64_t*>(operands.output);
  } else {
    totals.elements = {operands.output, operands.output_dtype, operands.dtype};
  }
  const int64_t length = operands.along.count();
  const int abreast_bits = lines_abreast_bits(operands.lines, operands.along, kInput);
  return plan_rows(scope, operands, operands.lines, length, {run_bits_of(operands), length, abreast_bits},
                   abreast_bits, totals);
}

/// A slow axis of the lines along which memory is dense.
struct Fold {
  int64_t length;  ///< The indices between neighbours on it.
  Walk::Axis axis;
};

/// None if lines, or the first few indices of one, are neighbours already.
std::optional<Fold> fold_of(const ArrayOperands& operands) {
  const Walk& along = operands.along;
  if (lines_abreast_bits(operands.lines, along, kInput) >= kSectorOfRowsBits) return {};
  Fold fold{0, {}};
  int64_t apart = 1;
  for (int k = 0; k < along.rank; apart *= along.axes[k++].extent) {
    if (apart >= kShortestFold && is_denser(along.axes[k], fold.axis, kInput)) fold = {apart, along.axes[k]};
  }
  if (fold.length == 0 || std::abs(fold.axis.input) >= 1 << kSectorOfRowsBits) return {};
  return fold;
}

bool suits_short_folds(const ArrayOperands& operands, const TileShape& shape, const Fold& fold) {
  return shape.row_bits == 0 && fold.length * kFewestFoldsInRow <= 1 << shape.slot_bits &&
         input_of(operands).is_native() && Offsets(operands.along, kInput).is_narrow();
}

/// The first of two launches, whose rows are folds. It lacks its totals.
std::optional<TileReduction> plan_folds(const ArrayOperands& operands, int64_t fold,
                                        const Walk::Axis& dense) {
  const Walk& along = operands.along;
  const int64_t length = along.count();
  const int run_bits = run_bits_of(operands);
  const int run = 1 << run_bits;
  if (operands.lines.count() * length < kFewestFoldedElements || fold < run) return {};

  const int abreast_bits = std::min(bits_for(dense.extent), kLineOfRowsBits);
  const TileShape shape(run_bits, fold % run == 0 ? fold : fold + run, abreast_bits);
  // Tiles overlap by a group, or an eighth, unless each fold starts one.
  const int group_bits =
      std::clamp(lowest_bit(fold), std::max(shape.slot_bits - 3, run_bits), shape.slot_bits);
  const int overlap = fold % (1 << group_bits) == 0 ? 0 : 1 << group_bits;
  const int64_t folds = length / fold;
  // Lines that would not fill a tile are short enough for the cache to put in order.
  if (2 * folds <= 1 << shape.row_bits) return {};
  const int64_t tiles_per_line = ceil_div(folds, 1 << shape.row_bits);
  return TileReduction{
      .shape = shape,
      .input = TileMover(input_of(operands), operands.lines, along, kInput, shape, abreast_bits, fold),
      .length = length,
      .folding = {fold, folds, tiles_per_line, overlap},
      .tiles_abreast = operands.lines.count() * tiles_per_line,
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

bool suits_packed_engine(const ArrayOperands& operands) {
  const int64_t length = operands.along.count();
  return operands.lines.count() * length >= kFewestPackedElements &&
         (length >= kShortestRaggedLine || length % kPackedWarpElements == 0) &&
         operands.output_dtype == operands.dtype &&
         has_packed_lines(operands, operands.input, operands.input_dtype, kInput);
}

template <class T>
struct StoreTotal {
  T* output;
  int64_t stride;

  __device__ void operator()(int64_t line, T total) const { output[line * stride] = total; }
};

template <class Operator>
void reduce_lines(const CudaScope& scope, const Operator& op, const ArrayOperands& operands) {
  if constexpr (!kLocates<Operator>) {
    using T = typename Operator::Element;
    if (suits_packed_engine(operands)) {
      return cuda_reduce(scope, op, PackedInput<T>(operands),
                         {operands.lines.count(), operands.along.count(), 1},
                         StoreTotal<T>{static_cast<T*>(operands.output), operands.lines.axes[0].output});
    }
  }
  TileReduction job = plan_lines(scope, operands);
  if (const std::optional<Fold> fold = fold_of(operands)) {
    if (suits_short_folds(operands, job.shape, *fold)) {
      job.short_folds = ShortFolds(operands, job.shape, static_cast<int>(fold->length));
    } else if (const auto folded = plan_folds(operands, fold->length, fold->axis)) {
      return reduce_folded(scope, op, operands, *folded);
    }
  }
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
