#include <algorithm>

#include "core/integer_range.hpp"
#include "isokern/detail/cuda_scan.cuh"
#include "isokern/detail/memory.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/arrays/scan/packed.cuh"
#include "ops/arrays/scan/short_lines.cuh"
#include "ops/arrays/scan/spread_lines.cuh"
#include "ops/arrays/scan/tiles.cuh"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail {
namespace {

/// The identity as the output shows it: a sum's is +0, and an extreme's is within the range of the dtype.
template <class T>
T shown_identity(T identity, const ArrayOperands& operands) {
  if (operands.op == Op::sum) return T{0};
  const DType dtype = operands.output_dtype;
  if (is_float(dtype) || itemsize(dtype) == sizeof(T)) return identity;
  const IntegerRange range = integer_range(dtype);
  return static_cast<T>(operands.op == Op::max ? range.least : range.most);
}

/// The lines, with the axis along which the output is dense first. Stores that are out of order cost more
/// than loads, which the cache serves once the input's dense axis comes next.
Walk lines_for_output(const ArrayOperands& operands) {
  Walk lines = operands.lines;
  Walk::Axis* densest =
      std::min_element(lines.axes, lines.axes + lines.rank,
                       [](const auto& a, const auto& b) { return is_denser(a, b, kOutput); });
  if (is_denser(*densest, operands.along.axes[0], kOutput)) std::rotate(lines.axes, densest, densest + 1);
  return lines;
}

TileScan plan_tiles(const ArrayOperands& operands) {
  const Walk lines = lines_for_output(operands);
  const int64_t length = operands.along.count();
  const int input_bits = lines_abreast_bits(lines, operands.along, kInput);
  const int output_bits = lines_abreast_bits(lines, operands.along, kOutput);
  const TileShape shape(kScanRunBits, operands.position == 0 ? length : kScanRun * kTileThreads,
                        std::max(input_bits, output_bits));
  const auto mover = [&](const void* data, DType dtype, WalkSide side, int abreast_bits) {
    return TileMover({data, dtype, operands.dtype}, lines, operands.along, side, shape, abreast_bits);
  };
  TileMover heads;
  if (operands.heads_shared) {
    heads = TileMover({operands.heads, DType::boolean, operands.dtype}, {}, {1, {{length, 0, 1}}}, kOutput,
                      shape, 0);
  } else if (operands.heads != nullptr) {
    heads = mover(operands.heads, DType::boolean, kOutput, output_bits);
  }
  return {shape,
          mover(operands.input, operands.input_dtype, kInput, input_bits),
          mover(operands.output, operands.output_dtype, kOutput, output_bits),
          heads,
          ceil_div(lines.count(), 1 << shape.row_bits),
          length,
          operands.position,
          operands.exclusive,
          RowTileState(shape.thread_bits, lines.count(), operands.position >> shape.slot_bits,
                       (operands.position + length - 1) >> shape.slot_bits)};
}

/// False if the lines do not suit the packed engine, with an input of `Stored`.
template <class Stored, class Operator>
bool scan_packed(const CudaScope& scope, const Operator& op, const ScanStart<Operator>& start,
                 const ArrayOperands& operands) {
  using Lines = PackedScan<Operator, Stored>;
  const int64_t length = operands.along.count();
  if (length < tuning::scan::kShortestPackedLineElements || !Lines::suits(operands)) return false;
  cuda_scan(scope, op, Lines(operands, start), {operands.lines.count(), length, 1}, start.initial,
            operands.position, start.carry);
  return true;
}

template <class Operator, class T = typename Operator::Element>
bool scan_spread(const CudaScope& scope, const Operator& op, const ScanStart<Operator>& start,
                 const ArrayOperands& operands) {
  if (!is_native(operands.output_dtype, operands.dtype) || !SpreadLines::suits(operands)) return false;
  const SpreadScan<T> job{SpreadLines(operands),
                          {operands.lines, kOutput},
                          operands.along.axes[0].output,
                          static_cast<T*>(operands.output),
                          operands.exclusive};
  launch(scope, scan_spread_lines<Operator>, job.lines.launch_shape(), op, start, job);
  return true;
}

template <class Operator, class T = typename Operator::Element>
bool scan_short(const CudaScope& scope, const Operator& op, const ScanStart<Operator>& start,
                const ArrayOperands& operands) {
  if (!has_short_lines(scope, operands, operands.input_dtype, kInput) ||
      !has_short_lines(scope, operands, operands.output_dtype, kOutput))
    return false;
  const ShortScan<T> job{{static_cast<const T*>(operands.input), operands, kInput},
                         {static_cast<T*>(operands.output), operands, kOutput},
                         operands.lines.count(),
                         static_cast<int>(operands.along.count()),
                         operands.exclusive};
  const auto kernel = job.length <= tuning::lines::kLongestInSmallChunks
                          ? scan_short_lines<Operator, kSmallChunk>
                          : scan_short_lines<Operator, kChunk>;
  launch(scope, kernel,
         {ceil_div(job.lines, tuning::lines::kShortLineThreads), tuning::lines::kShortLineThreads}, op, start,
         job);
  return true;
}

template <class Operator>
void scan_with(const CudaScope& scope, const Operator& op, const ArrayOperands& operands) {
  using T = typename Operator::Element;
  using State = Carry<typename Operator::Value>;
  std::shared_ptr<State> earlier;
  if (operands.state != nullptr) {
    // The state advances first, since a scan in place destroys its input.
    earlier = scratch<State>(scope.device(), 1);
    transfer(scope.device(), earlier.get(), scope.device(), operands.state, sizeof(State));
    advance_state(scope, operands);
  }
  const T identity = shown_identity(unmarked(op.identity()), operands);
  const T initial = bit_cast<T>(static_cast<BitsOf<T>>(operands.initial_bits));
  const ScanStart<Operator> start{operands.has_initial ? marked<Operator>(initial, 0) : op.identity(),
                                  operands.has_initial ? initial : identity, identity, earlier.get()};
  if (scan_packed<T>(scope, op, start, operands)) return;
  if constexpr (std::is_same_v<Operator, Add<uint64_t>>) {
    if (scan_packed<uint32_t>(scope, op, start, operands) ||
        scan_packed<uint16_t>(scope, op, start, operands) || scan_packed<uint8_t>(scope, op, start, operands))
      return;
  }
  if constexpr (!kIsSegmented<Operator>) {
    if (scan_spread(scope, op, start, operands) || scan_short(scope, op, start, operands)) return;
  }
  TileScan job = plan_tiles(operands);
  const TileStateMemory memory = job.tile_state.reserve<typename Operator::Value>(scope);
  launch(scope, scan_rows<Operator>, {job.tiles_abreast * job.tile_state.units_at(0), kTileThreads}, op,
         start, job);
}

void scan_on_gpu(const Device& device, const ArrayOperands& operands) {
  const CudaScope scope(device);
  visit_scan_operator(operands.dtype, operands.op, operands.heads != nullptr,
                      [&](const auto& op) { scan_with(scope, op, operands); });
}

}  // namespace

ScanKernels ScanKernels::cuda() { return {scan_on_gpu}; }

}  // namespace isokern::detail
