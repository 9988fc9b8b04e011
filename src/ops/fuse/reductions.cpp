#include "ops/fuse/reductions.hpp"

#include <algorithm>

#include "core/operand_plan.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/operators.hpp"
#include "ops/arrays/reduce/reduction.hpp"
#include "ops/fuse/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

using BoxVisitor = FunctionRef<void(const Box&, int64_t)>;

/// Visits the boxes that make up the elements `first` to `end`, in C order, of the axes from `axis` to
/// `end_axis`. Each comes with the number of its first element, less `origin`.
void cover(const KernelCall& call, const Box& box, size_t axis, size_t end_axis, int64_t first, int64_t end,
           int64_t origin, BoxVisitor visit) {
  if (axis == end_axis) return visit(box, -origin);
  int64_t inner = 1;
  for (size_t later = axis + 1; later < end_axis; ++later) inner *= box.extents[later];
  while (first < end) {
    const int64_t item = first / inner;
    const int64_t start = item * inner;
    const int64_t whole = first == start ? (end - first) / inner : 0;
    Box part = box;
    call.narrow(part, axis, item, std::max<int64_t>(whole, 1));
    if (whole > 0) {
      visit(part, first - origin);
    } else {
      cover(call, part, axis + 1, end_axis, first - start, std::min(end - start, inner), origin - start,
            visit);
    }
    first = start + std::max<int64_t>(whole, 1) * inner;
  }
}

}  // namespace

FusedReductions::FusedReductions(const FusedProgram& program, std::span<const NodeId> nodes,
                                 const Device& device, const Box& terms, std::span<const Array> outputs)
    : program_(program), nodes_(nodes), device_(device), outputs_(outputs) {
  const Shape& axes = program.graph()[nodes[0]].axes;
  const auto rank = static_cast<int>(terms.extents.size());
  terms_ = with_axes(terms, all_axes(rank, axes));
  const Box along = with_axes(terms, axes);
  kept_axes_ = terms_.extents.size();
  lines_ = terms_.size();
  length_ = along.size();
  terms_.extents.insert(terms_.extents.end(), along.extents);
  for (size_t k = 0; k < along.operands.size(); ++k)
    terms_.operands[k].strides.insert(terms_.operands[k].strides.end(), along.operands[k].strides);
  for (int axis = 0; axis < rank; ++axis) {
    if (terms.extents[axis] > 1) has_rows_ = std::ranges::count(axes, axis) != 0;
  }
  for (const NodeId id : nodes) {
    has_exact_sum_ = has_exact_sum_ || program.graph()[id].exact;
    has_totals_ = has_totals_ && !has_exact_sum_ && !locates(program.graph()[id].op);
  }
}

bool FusedReductions::prefers_folding() const {
  return device_.kind() == DeviceKind::cuda && has_totals_ && has_rows_ &&
         length_ >= tuning::fuse::kShortestFoldedElements;
}

void FusedReductions::reduce_into(const Array& output, size_t which, const Device& device, const Array& terms,
                                  int axis) const {
  const Node& node = program_.graph()[nodes_[which]];
  if (node.exact) {
    reduce(terms, Op::sum,
           {.axis = axis, .exact = true, .dtype = node.dtype(), .device = device, .out = output});
    return;
  }
  Reduction{{node.op, terms.dtype(), terms.dtype(), output.dtype()}}.run(device, terms, {axis}, output);
}

bool FusedReductions::fold(const KernelCall& call) const {
  if (!call.fits_one_launch(device_, terms_)) return false;
  const int64_t blocks = ceil_div(length_, call.executable().fold_size());
  Box box = terms_;
  std::vector<Array> totals;
  for (size_t k = 0; k < nodes_.size(); ++k) {
    const DType dtype = program_.written_dtype(nodes_[k]);
    const bool is_final = blocks == 1 && dtype == outputs_[k].dtype();
    totals.push_back(is_final ? outputs_[k] : Array::empty({lines_, blocks}, dtype, device_));
    box.operands.push_back({totals[k].raw_data(), Shape(box.extents.size())});
  }
  call.fold(device_, box, length_);
  for (size_t k = 0; k < nodes_.size(); ++k) {
    if (totals[k].raw_data() != outputs_[k].raw_data()) reduce_into(outputs_[k], k, device_, totals[k], 1);
  }
  return true;
}

std::vector<Array> FusedReductions::scratch_for(int64_t elements) const {
  std::vector<Array> scratch;
  for (const NodeId id : nodes_)
    scratch.push_back(Array::empty({elements}, program_.written_dtype(id), device_));
  return scratch;
}

std::vector<Array> FusedReductions::compute(const KernelCall& call, const Device& device, const Piece& piece,
                                            std::span<const Array> scratch) const {
  const int64_t line_stride = has_rows_ ? piece.terms : 1;
  const int64_t term_stride = has_rows_ ? 1 : piece.lines;
  const size_t rank = terms_.extents.size();
  Shape strides(rank);
  for (size_t axis = rank; axis-- > 0;) {
    const int64_t fastest = axis + 1 == rank ? term_stride : line_stride;
    strides[axis] =
        axis + 1 == rank || axis + 1 == kept_axes_ ? fastest : strides[axis + 1] * terms_.extents[axis + 1];
  }
  const auto of_lines = [&](const Box& lines, int64_t line) {
    const auto of_terms = [&](Box part, int64_t term) {
      for (const Array& array : scratch) {
        const int64_t offset = (line * line_stride + term * term_stride) * itemsize(array.dtype());
        part.operands.push_back({static_cast<char*>(array.raw_data()) + offset, strides});
      }
      call.run(device, part);
    };
    cover(call, lines, kept_axes_, rank, piece.first_term, piece.first_term + piece.terms, piece.first_term,
          of_terms);
  };
  cover(call, terms_, 0, kept_axes_, piece.first_line, piece.first_line + piece.lines, piece.first_line,
        of_lines);

  std::vector<Array> written;
  const Shape shape = has_rows_ ? Shape{piece.lines, piece.terms} : Shape{piece.terms, piece.lines};
  for (const Array& array : scratch) written.push_back(array.as_strided(shape, {}));
  return written;
}

void FusedReductions::run_line_by_line(const KernelCall& call) const {
  const std::vector<Array> scratch = scratch_for(tuning::fuse::kDevicePieceElements);
  for (int64_t line = 0; line < lines_; ++line) {
    std::vector<RunningReduce> states;
    for (const NodeId id : nodes_) {
      const Node& node = program_.graph()[id];
      states.emplace_back(RunningReduceOptions{
          node.op, node.exact, node.op == Op::sum ? std::optional(node.dtype()) : std::nullopt, device_});
    }
    for (int64_t first = 0; first < length_; first += tuning::fuse::kDevicePieceElements) {
      InterruptScope::poll();
      const auto terms =
          compute(call, device_,
                  {line, 1, first, std::min(tuning::fuse::kDevicePieceElements, length_ - first)}, scratch);
      for (size_t k = 0; k < states.size(); ++k) states[k].add(terms[k]);
    }
    for (size_t k = 0; k < states.size(); ++k) {
      const Array result = outputs_[k].as_strided({}, {}, line);
      // An extreme has come in the working dtype, and is narrowed as that of one element.
      const Array found = states[k].result().to(device_);
      if (found.dtype() == result.dtype()) {
        copy(result, found);
      } else {
        reduce_into(result, k, device_, found.reshape({1}), 0);
      }
    }
  }
}

void FusedReductions::run_in_pieces(const KernelCall& call) const {
  if (!has_totals_ && length_ > tuning::fuse::kDevicePieceElements) return run_line_by_line(call);
  const int cores = device_.is_gpu() ? 1 : threads_for(device_, lines_ * length_, 1);
  const bool has_tasks = !device_.is_gpu() && !has_exact_sum_ &&
                         (has_totals_ || length_ <= tuning::fuse::kCorePieceElements) &&
                         (cores == 1 || lines_ * length_ >= cores * tuning::fuse::kLeastPiecesPerThread *
                                                                tuning::fuse::kCorePieceElements);
  const int64_t room = has_tasks ? tuning::fuse::kCorePieceElements : tuning::fuse::kDevicePieceElements;
  const int64_t least_lines = has_rows_ ? 1 : std::min(lines_, room / tuning::fuse::kLeastBlockRows);
  const int64_t block =
      !has_totals_ || length_ * least_lines <= room ? length_ : items_within(room, least_lines);
  const int64_t width = std::clamp<int64_t>(room / block, 1, lines_);
  const int64_t blocks = ceil_div(length_, block);
  const int64_t panels = ceil_div(lines_, width);

  std::vector<Array> totals(outputs_.begin(), outputs_.end());
  for (size_t k = 0; k < nodes_.size() && blocks > 1; ++k)
    totals[k] = Array::empty({blocks, lines_}, program_.written_dtype(nodes_[k]), device_);
  static const Device serial("serial");
  const Device& worker = has_tasks ? serial : device_;
  std::vector<std::vector<Array>> scratch(has_tasks ? cores : 1);
  const auto run_piece = [&](int64_t number, int rank) {
    if (scratch[rank].empty()) scratch[rank] = scratch_for(width * block);
    const int64_t line = (has_rows_ ? number / blocks : number % panels) * width;
    const int64_t term = (has_rows_ ? number % blocks : number / panels) * block;
    const Piece piece{line, std::min(width, lines_ - line), term, std::min(block, length_ - term)};
    const std::vector<Array> terms = compute(call, worker, piece, scratch[rank]);
    for (size_t k = 0; k < nodes_.size(); ++k) {
      const Array part = totals[k].as_strided({piece.lines}, {}, term / block * lines_ + line);
      reduce_into(part, k, worker, terms[k], has_rows_ ? 1 : 0);
    }
  };
  if (has_tasks) {
    for_each_task(cores, blocks * panels, run_piece);
  } else {
    for (int64_t number = 0; number < blocks * panels; ++number) {
      InterruptScope::poll();
      run_piece(number, 0);
    }
  }
  for (size_t k = 0; k < nodes_.size() && blocks > 1; ++k) reduce_into(outputs_[k], k, device_, totals[k], 0);
}

}  // namespace isokern::detail
