#include <fmt/format.h>

#include <algorithm>

#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/plans.hpp"
#include "ops/arrays/reduce/reduction.hpp"
#include "ops/functions/values.hpp"
#include "ops/fuse/frame.hpp"
#include "ops/fuse/reductions.hpp"
#include "ops/fuse/rows.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

Device device_for(const FusedPlan& plan, const std::optional<Device>& requested,
                  std::span<const Array> outputs) {
  const FusedProgram& program = plan.program();
  const bool has_float32 = program.has_float32_arithmetic();
  Demand demand{program.float64_node().has_value(), has_float32, has_float32};
  Device home = plan.home();
  bool has_arrays = false;
  for (const Argument& argument : plan.arguments()) {
    if (argument.array == nullptr) continue;
    has_arrays = true;
    demand.work.bytes += argument.array->size_bytes();
  }
  for (const Array& output : outputs) demand.work.bytes += output.size_bytes();
  if (!has_arrays && !outputs.empty()) home = outputs[0].device();
  for (const NodeId id : program.stored()) {
    const auto size = static_cast<double>(checked_size(plan.shape_of(program.value_of(id)), DType::uint8));
    demand.work.core_ns = std::max(demand.work.core_ns, size * program.element_ns());
  }
  if (!program.is_elementwise()) demand.work.whole_bytes = demand.work.bytes;
  try {
    return choose_device(requested, home, demand);
  } catch (const Unsupported& error) {
    if (!program.float64_node()) throw;
    throw Unsupported(program.graph().blame(*program.float64_node(), error.what()));
  }
}

void expect_fit_outputs(const FusedPlan& plan, std::span<const Array> outputs) {
  const std::span<const NodeId> results = plan.program().results();
  if (outputs.size() != results.size()) {
    throw InvalidArgument(
        fmt::format("the function has {} results, and out has {} arrays", results.size(), outputs.size()));
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    expect_fit_output("result", outputs[k], plan.shape_of(results[k]),
                      plan.program().graph()[results[k]].dtype());
    for (const Array& earlier : outputs.first(k)) {
      if (earlier.dtype() == outputs[k].dtype() ? share_elements(earlier, outputs[k])
                                                : may_overlap(earlier, outputs[k]))
        throw InvalidArgument("two arrays of out overlap; give each memory of its own");
    }
  }
}

/// One call, from its first kernel to its last.
class Run {
 public:
  Run(const FusedPlan& plan, const Device& device, std::span<const Array> outputs, bool are_callers)
      : plan_(plan),
        program_(plan.program()),
        graph_(program_.graph()),
        device_(device),
        outputs_(outputs),
        are_callers_(are_callers),
        frame_(plan, device) {}

  void run() {
    const std::span<const NodeId> stored = program_.stored();
    const bool is_one_kernel = program_.is_elementwise() && std::ranges::all_of(stored, [&](NodeId id) {
                                 return share_kernel(stored[0], id);
                               });
    if (is_one_kernel && !stored.empty() && run_flat()) return;

    const std::span<const NodeId> results = program_.written();
    std::vector<size_t> copied;
    for (size_t k = 0; k < results.size(); ++k) {
      if (can_write_directly(results[k], outputs_[k], is_one_kernel)) {
        frame_.place(results[k], outputs_[k]);
      } else {
        copied.push_back(k);
      }
    }
    if (!run_by_rows(plan_, device_, frame_)) run_steps();
    frame_.throw_if_faulted();
    for (const size_t k : copied) copy(outputs_[k], frame_.array_of(results[k]));
  }

 private:
  void run_steps() {
    for (std::vector<NodeId> left(program_.stored().begin(), program_.stored().end()); !left.empty();) {
      std::vector<NodeId> group;
      std::erase_if(left, [&](NodeId id) {
        if (!group.empty() && !share_kernel(group[0], id)) return false;
        group.push_back(id);
        return true;
      });
      run_group(group);
    }
  }

  /// Whether a reduction's or a scan's terms are in memory already.
  bool has_terms(NodeId id) const {
    const NodeId value = program_.value_of(id);
    return value != id && program_.is_source(value, program_.step_of(id)) && !graph_.counts(value);
  }

  bool share_kernel(NodeId a, NodeId b) const {
    if (a == b) return true;
    if (program_.batch_of(a) != program_.batch_of(b) || has_terms(a) || has_terms(b)) return false;
    if (graph_[a].kind == NodeKind::reduce && graph_[a].axes != graph_[b].axes) return false;
    return plan_.shape_of(program_.value_of(a)) == plan_.shape_of(program_.value_of(b));
  }

  bool spares_arguments(const Array& output, bool is_one_kernel) const {
    return !are_callers_ || std::ranges::all_of(plan_.arguments(), [&](const Argument& argument) {
      return argument.array == nullptr || !may_overlap(*argument.array, output) ||
             (is_one_kernel && same_elements(*argument.array, output));
    });
  }

  /// A call that fails must leave the caller's arrays as they were.
  bool can_write_directly(NodeId result, const Array& output, bool is_one_kernel) const {
    return output.device() == memory_of(device_) && !(are_callers_ && program_.can_fault()) &&
           (output.is_contiguous() || program_.value_of(result) == result) &&
           spares_arguments(output, is_one_kernel);
  }

  /// The short way for packed arrays of one size. They pass through a GPU in chunks if they are not on it.
  bool run_flat() {
    const int64_t size = outputs_[0].size();
    for (const Array& output : outputs_) {
      if (!output.is_contiguous() || !spares_arguments(output, true)) return false;
    }
    if (size == 0) return true;
    const FusedKernel& kernel = program_.kernel(program_.stored());
    const auto given = [&](const FusedKernel::Input& input) -> const Array& {
      return *plan_.arguments()[graph_[input.source].number].array;
    };
    for (const FusedKernel::Input& input : kernel.inputs) {
      if (given(input).size() != 1 && (given(input).size() != size || !given(input).is_contiguous()))
        return false;
    }

    Box box{{size}, {}};
    box.operands.reserve(kernel.inputs.size() + outputs_.size());
    std::vector<Column> columns;
    Shape staged;
    const auto add = [&](const Array& array, bool is_output) {
      if (array.device() != memory_of(device_)) {
        staged.push_back(std::ssize(box.operands));
        columns.push_back(is_output ? output_column(array) : input_column(array));
      }
      box.operands.push_back({array.raw_data(), {array.size() == size ? 1 : 0}});
    };
    for (const FusedKernel::Input& input : kernel.inputs)
      add(given(input).size() == size ? given(input) : frame_.array_of(input.source), false);
    const std::span<const NodeId> results = program_.written();
    for (const NodeId id : kernel.stored)
      add(outputs_[std::ranges::find(results, id) - results.begin()], true);

    const KernelCall call = frame_.call_of(kernel);
    if (columns.empty()) {
      call.run(device_, box);
      return true;
    }
    run_pipeline(device_, size, columns, [&](const Chunk& chunk) {
      Box part = box;
      call.narrow(part, 0, chunk.first, chunk.count);
      for (size_t c = 0; c < staged.size(); ++c) part.operands[staged[c]].data = chunk.columns[c];
      call.run(device_, part);
    });
    return true;
  }

  void run_group(std::span<const NodeId> nodes) {
    const NodeId value = program_.value_of(nodes[0]);
    const Shape& shape = plan_.shape_of(value);
    if (std::ranges::count(shape, 0) > 0 && !(has_terms(nodes[0]) && graph_[nodes[0]].op == Op::prod)) {
      for (const NodeId id : nodes) {
        const Array& sums = frame_.array_of(id);
        if (sums.size() > 0) zero_bytes(device_, sums.raw_data(), sums.size_bytes());
      }
      return;
    }
    if (has_terms(nodes[0])) return combine(nodes[0], frame_.array_of(value));
    const FusedKernel& kernel = program_.kernel(nodes);
    Box box = frame_.inputs_of(kernel, shape);
    std::vector<Array> written;
    for (const NodeId id : nodes) {
      const bool is_final =
          graph_[id].kind != NodeKind::scan || program_.written_dtype(id) == graph_[id].dtype();
      written.push_back(is_final ? frame_.array_of(id)
                                 : Array::empty(shape, program_.written_dtype(id), device_));
    }
    if (graph_[nodes[0]].kind == NodeKind::reduce) {
      const FusedReductions reductions(program_, nodes, device_, box, written);
      if (!reductions.prefers_folding() ||
          !reductions.fold(frame_.call_of(program_.kernel(nodes, Closing::folds))))
        reductions.run_in_pieces(frame_.call_of(kernel));
      return;
    }
    for (const Array& array : written) box.operands.push_back({array.raw_data(), array.strides()});
    frame_.call_of(kernel).run(device_, box);
    for (size_t k = 0; k < nodes.size(); ++k) {
      if (graph_[nodes[k]].kind == NodeKind::scan) combine(nodes[k], written[k]);
    }
  }

  /// A reduction or a scan of stored terms.
  void combine(NodeId id, const Array& terms) {
    const Node& node = graph_[id];
    const std::optional<DType> dtype = accumulates(node.op) ? std::optional(node.dtype()) : std::nullopt;
    if (node.kind == NodeKind::reduce && !node.exact && node.op != Op::prod)
      return Reduction{program_.arithmetic_of(id)}.run(device_, terms, node.axes, frame_.array_of(id));
    if (node.kind == NodeKind::reduce) {
      const ReduceOptions options{.axis = Axes(node.axes),
                                  .exact = node.exact,
                                  .dtype = dtype,
                                  .device = device_,
                                  .keepdims = node.keepdims};
      return ReducePlan(spec_of(terms), node.op, options).run(terms, options, frame_.array_of(id));
    }
    ScanOptions options{.op = node.op,
                        .exclusive = node.exclusive,
                        .axis = static_cast<int>(node.number),
                        .dtype = dtype,
                        .device = device_};
    if (node.operands.size() > 1) {
      options.initial = visit_loaded(graph_[node.operands[1]].dtype(), [&]<class T>(T) {
        return Scalar(OnHost::value<T>(plan_.bits_of(node.operands[1])));
      });
    }
    ScanPlan(spec_of(terms), options).run(terms, options, frame_.array_of(id));
  }

  const FusedPlan& plan_;
  const FusedProgram& program_;
  const Graph& graph_;
  Device device_;
  std::span<const Array> outputs_;
  bool are_callers_;
  Frame frame_;
};

void run_whole(const FusedPlan& plan, const Device& device, std::span<const Array> outputs,
               bool are_callers) {
  std::vector<Array> real;
  if (!std::ranges::equal(plan.program().results(), plan.program().written())) {
    for (const Array& output : outputs)
      real.push_back(is_complex(output.dtype()) ? parts_of(output) : output);
    outputs = real;
  }
  Run(plan, device, outputs, are_callers).run();
}

}  // namespace

void FusedPlan::run(const std::optional<Device>& device, std::span<const Array> outputs) const {
  run_on(device_for(*this, device, outputs), outputs);
}

void FusedPlan::run_on(const Device& device, std::span<const Array> outputs) const {
  run_whole(*this, device, outputs, false);
}

void FusedPlan::run_into(const std::optional<Device>& device, std::span<const Array> out) const {
  expect_fit_outputs(*this, out);
  run_whole(*this, device_for(*this, device, out), out, true);
}

}  // namespace isokern::detail
