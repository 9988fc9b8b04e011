#include <nanobind/stl/vector.h>

#include <algorithm>

#include "callbacks.hpp"
#include "core/layout.hpp"
#include "fused_arguments.hpp"
#include "isokern/error.hpp"
#include "ops/fuse/plan.hpp"

namespace isokern::python {
namespace {

using detail::Argument;
using detail::FusedPlan;
using detail::FusedProgram;
using detail::Graph;
using detail::NodeId;

// So many operations cost about as much as an element of a small scan.
constexpr int64_t kOperationsOfOneElement = 16;

/// A call's arrays and numbers.
class Operands {
 public:
  explicit Operands(Call& call) : call_(call) { call.prefer_gpu_array(); }

  void add(const nb::tuple& values) {
    arguments_.reserve(arguments_.size() + values.size());
    for (const nb::handle value : values) {
      if (const std::optional<detail::Number> number = number_of(value)) {
        arguments_.emplace_back(*number);
      } else {
        arguments_.emplace_back(arrays_.emplace_front(call_.read(value)));
      }
    }
  }

  std::span<const Argument> all() const { return arguments_; }
  bool has_arrays() const { return !arrays_.empty(); }

  nb::bytes signatures() const {
    std::string key;
    for (const Argument& argument : arguments_) {
      const detail::Signature signature = detail::signature_of(argument);
      key += static_cast<char>(signature.type.dtype);
      key += static_cast<char>(signature.is_array ? signature.rank
                                                  : -1 - static_cast<int>(signature.type.is_weak));
    }
    return nb::bytes(key.data(), key.size());
  }

 private:
  Call& call_;
  std::forward_list<Array> arrays_;
  std::vector<Argument> arguments_;
};

/// The program, the arrays that it has captured, and how its results are nested.
nb::tuple traced(nb::handle traces, std::span<const Argument> arguments) {
  const nb::object owner = nb::cast(Graph());
  auto& graph = nb::cast<Graph&>(owner);
  graph.set_place(text(traces.attr("place")));
  Graph::Nodes nodes;
  for (const Argument& argument : arguments) nodes.push_back(graph.argument(detail::signature_of(argument)));
  const nb::object recorded = call_back(traces, "record", owner, nodes);
  // Traced values that the user has kept still ask the graph for their dtypes.
  auto program = std::make_unique<FusedProgram>(graph, nb::cast<Graph::Nodes>(recorded[0]));
  const nb::capsule capsule(program.release(),
                            [](void* held) noexcept { delete static_cast<FusedProgram*>(held); });
  return nb::make_tuple(capsule, recorded[1], recorded[2]);
}

/// In elements of a small scan.
int64_t effort_of(const FusedPlan& plan) {
  const FusedProgram& program = plan.program();
  if (program.has_loops()) return INT64_MAX;
  int64_t size = 0;
  for (const NodeId id : program.stored())
    size = std::max(size, detail::checked_size(plan.shape_of(program.value_of(id)), DType::uint8));
  return std::min<int64_t>(size, INT32_MAX) *
         detail::ceil_div(std::ssize(program.live()), kOperationsOfOneElement);
}

std::vector<Array> claimed(Call& call, nb::handle out) {
  const bool is_nested = PyTuple_Check(out.ptr()) || PyList_Check(out.ptr()) || PyDict_Check(out.ptr());
  std::vector<Array> arrays;
  const auto claim = [&](nb::handle array) {
    const std::optional<Array> elements = call.write(array);
    if (!elements) throw InvalidArgument("out must have an array for each result");
    arrays.push_back(*elements);
  };
  if (!is_nested) claim(out);
  if (is_nested) {
    for (const nb::handle array : call_back(package("isokern._trees"), "leaves_of", out)) claim(array);
  }
  return arrays;
}

nb::object call_fused(Given traces, const nb::dict& known, const nb::tuple& values, Given device, Given out) {
  Call call;
  Operands operands(call);
  operands.add(values);
  const nb::bytes key = operands.signatures();
  nb::object entry = nb::borrow(PyDict_GetItem(known.ptr(), key.ptr()));
  if (!entry.is_valid()) known[key] = entry = traced(traces, operands.all());
  const auto part = [&](int place) { return nb::handle(PyTuple_GetItem(entry.ptr(), place)); };
  const auto& program = *static_cast<const FusedProgram*>(PyCapsule_GetPointer(part(0).ptr(), nullptr));
  operands.add(nb::borrow<nb::tuple>(part(1)));

  const FusedPlan plan(program, operands.all());
  std::optional<Device> named = device_named(device);
  if (!out.is_none()) {
    const std::vector<Array> arrays = claimed(call, out);
    call.keep_gil_if_brief(effort_of(plan), named);
    call.run([&] { plan.run_into(named, arrays); });
    return nb::borrow(out);
  }
  const std::span<const NodeId> results = program.results();
  // A formula of plain numbers gives plain numbers, as it does when it is part of a larger one.
  const auto is_plain = [&](NodeId id) { return !operands.has_arrays() && program.graph()[id].type.is_weak; };
  if (!operands.has_arrays() && named && named->is_gpu() && !std::ranges::all_of(results, is_plain))
    call.place_on(*named);
  call.keep_gil_if_brief(effort_of(plan), named);
  if (part(2).is_none() && !is_plain(results[0]))
    return call.fill(plan.spec_of(results[0]), [&](const Array& output) { plan.run(named, {&output, 1}); });

  std::vector<detail::ArraySpec> specs;
  for (const NodeId id : results) specs.push_back(plan.spec_of(id));
  nb::object arrays =
      call.fill_several(specs, [&](std::span<const Array> outputs) { plan.run(named, outputs); });
  for (size_t k = 0; k < results.size(); ++k) {
    if (is_plain(results[k])) arrays[k] = call_back(arrays[k], "item");
  }
  return call_back(package("isokern._trees"), "rebuilt", part(2), arrays);
}

}  // namespace

void bind_fused(nb::module_& module) { module.def("call_fused", call_fused); }

}  // namespace isokern::python
