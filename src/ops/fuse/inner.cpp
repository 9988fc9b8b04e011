#include "ops/fuse/inner.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/dtypes.hpp"
#include "ops/fuse/kernel_call.hpp"
#include "ops/fuse/plan.hpp"
#include "ops/fuse/trace.hpp"

namespace isokern::detail {
namespace {

Device device_beside(const Array& output) {
  const std::optional<Device> latest = last_device();
  const bool is_serial = !output.device().is_gpu() && latest && latest->kind() == DeviceKind::serial;
  return is_serial ? *latest : output.device();
}

/// `record` gives the results of `function` for traced arguments.
template <class Function, class Record>
const FusedProgram& inner_program(Function function, std::span<const Signature> signatures,
                                  std::span<const DType> dtypes, const Record& record) {
  struct Entry {
    Function function;
    FusedProgram program;
  };
  static auto& entries = *new GrowingList<Entry>();
  const auto matches = [&](const Entry& known) {
    const Graph& graph = known.program.graph();
    return known.function == function && std::ranges::equal(signatures, graph.arguments()) &&
           std::ranges::equal(dtypes, known.program.results(), {}, {},
                              [&](NodeId id) { return graph[id].dtype(); });
  };
  const auto make = [&] {
    Trace trace;
    Graph::Nodes nodes;
    for (const Signature& signature : signatures) nodes.push_back(trace.graph.argument(signature));
    nodes = trace.nodes_of(record(trace.values_of(nodes)));
    for (size_t k = 0; k < nodes.size(); ++k) nodes[k] = trace.graph.cast(nodes[k], dtypes[k]);
    return Entry{function, FusedProgram(std::move(trace.graph), nodes)};
  };
  return entries.find_or_add(matches, make).program;
}

Box box_of_parts(const Array& to, const Array& from) {
  const int64_t parts = is_complex(to.dtype()) ? 2 : 1;
  if (to.is_contiguous() && from.is_contiguous())
    return {{to.size() * parts}, {{from.raw_data(), {1}}, {to.raw_data(), {1}}}};
  Box box{to.shape(), {{from.raw_data(), from.strides()}, {to.raw_data(), to.strides()}}};
  if (parts == 1) return box;
  box.extents.push_back(parts);
  for (codegen::Strided& operand : box.operands) {
    for (int64_t& stride : operand.strides) stride *= parts;
    operand.strides.push_back(1);
  }
  return box;
}

}  // namespace

void run_inner(InnerFunction function, std::span<const Argument> arguments, std::span<const Array> outputs) {
  std::vector<Signature> signatures(arguments.size());
  std::ranges::transform(arguments, signatures.begin(), signature_of);
  std::vector<DType> dtypes(outputs.size());
  std::ranges::transform(outputs, dtypes.begin(), &Array::dtype);
  FusedPlan(inner_program(function, signatures, dtypes, function), arguments)
      .run_on(device_beside(*outputs.begin()), outputs);
}

void map_elements(const Array& to, const Array& from, ElementRule rule) {
  if (to.size() == 0) return;
  const Signature signature{{part_dtype(from.dtype())}, 1, true};
  const DType dtype = part_dtype(to.dtype());
  const FusedProgram& program = inner_program(rule, {&signature, 1}, {&dtype, 1}, [&](const TracedList& x) {
    return rule == nullptr ? x : TracedList{rule(x[0], dtype)};
  });
  const Device device = device_beside(to);
  KernelCall(program.kernel(program.stored()), device).run(device, box_of_parts(to, from));
}

}  // namespace isokern::detail
