#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "core/layout.hpp"
#include "isokern/error.hpp"
#include "ops/fuse/plan.hpp"
#include "ops/fuse/trace.hpp"

namespace isokern {
namespace detail {
namespace {

thread_local Trace* current_trace = nullptr;
std::atomic<uint64_t> traces_so_far = 0;

/// The value of the node that `make(graph, node)` adds.
template <class Make>
Traced recorded(const Traced& value, const Make& make) {
  Trace& trace = Trace::current();
  return trace.value_of(make(trace.graph, trace.node_of(value)));
}

void expect_unplaced(const std::optional<Device>& device, const std::optional<Array>& out) {
  if (device || out)
    Trace::current().graph.refuse("give device and out to the fused function, not to a call inside it");
}

}  // namespace

Trace::Trace() : number_(++traces_so_far), outer_(std::exchange(current_trace, this)) {}

Trace::~Trace() { current_trace = outer_; }

Trace& Trace::current() {
  if (current_trace == nullptr)
    throw InvalidArgument("a traced value is used outside a function that fuse() is tracing");
  return *current_trace;
}

Traced Trace::value_of(NodeId id) const {
  Traced value;
  value.trace_ = number_;
  value.node_ = id;
  return value;
}

TracedList Trace::values_of(const Graph::Nodes& nodes) const {
  TracedList values;
  for (const NodeId id : nodes) values.push_back(value_of(id));
  return values;
}

NodeId Trace::node_of(const Traced& value) const {
  if (value.trace_ != number_) graph.refuse("a traced value has none yet, or was kept from another trace");
  return value.node_;
}

Graph::Nodes Trace::nodes_of(std::span<const Traced> values) const {
  Graph::Nodes nodes;
  for (const Traced& value : values) nodes.push_back(node_of(value));
  return nodes;
}

Graph::Nodes Trace::nodes_of(std::initializer_list<Use> uses) {
  Graph::Nodes nodes;
  for (const Use& use : uses) {
    // A line of our own headers would tell the user less than the last of theirs.
    if (nodes.empty() && std::string_view(use.file).find("isokern/traced.hpp") == std::string_view::npos)
      graph.set_place(fmt::format("{}:{}", use.file, use.line));
    nodes.push_back(use.node);
  }
  return nodes;
}

NodeId Trace::capture(const Array& array) {
  for (size_t k = 0; k < captured.size(); ++k) {
    if (same_elements(captured[k], array)) return captured_nodes_[k];
  }
  captured.push_back(array);
  return captured_nodes_.emplace_back(graph.argument(signature_of(array)));
}

Use::Use(const Traced& value, const char* in, int at)
    : node(Trace::current().node_of(value)), file(in), line(at) {}

Use::Use(const Array& captured, const char* in, int at)
    : node(Trace::current().capture(captured)), file(in), line(at) {}

Use::Use(const Number& constant, const char* in, int at)
    : node(Trace::current().graph.constant(constant)), file(in), line(at) {}

Traced apply(std::string_view function, std::initializer_list<Use> operands) {
  Trace& trace = Trace::current();
  return trace.value_of(trace.graph.apply(function, trace.nodes_of(operands)));
}

TracedList trace_loop(LoopTest test, LoopBody body, std::span<const Traced> initial) {
  Trace& trace = Trace::current();
  return trace.values_of(trace.graph.while_loop(
      [&](const Graph::Nodes& nodes) { return trace.node_of(test(trace.values_of(nodes))); },
      [&](const Graph::Nodes& nodes) { return trace.nodes_of(body(trace.values_of(nodes))); },
      trace.nodes_of(initial)));
}

TracedList trace_counted_loop(const Use& lower, const Use& upper, LoopBody body,
                              std::span<const Traced> initial) {
  Trace& trace = Trace::current();
  const Graph::Nodes bounds = trace.nodes_of({lower, upper});
  return trace.values_of(trace.graph.fori_loop(
      bounds[0], bounds[1],
      [&](const Graph::Nodes& nodes) { return trace.nodes_of(body(trace.values_of(nodes))); },
      trace.nodes_of(initial)));
}

}  // namespace detail

using detail::Graph;
using detail::NodeId;
using detail::recorded;
using detail::Trace;

Traced::Traced(const detail::Use& use) : Traced(Trace::current().value_of(use.node)) {}

DType Traced::dtype() const { return Trace::current().graph[Trace::current().node_of(*this)].dtype(); }

int Traced::rank() const { return Trace::current().graph[Trace::current().node_of(*this)].rank; }

Traced Traced::size() const {
  return recorded(*this, [](Graph& graph, NodeId id) { return graph.element_count(id); });
}

Traced Traced::extent(int axis) const {
  return recorded(*this, [&](Graph& graph, NodeId id) { return graph.extent(id, axis); });
}

Traced Traced::astype(DType dtype) const {
  return recorded(*this, [&](Graph& graph, NodeId id) { return graph.cast(id, dtype); });
}

Traced Traced::bit_cast(DType dtype) const {
  return recorded(*this, [&](Graph& graph, NodeId id) { return graph.bit_cast(id, dtype); });
}

Traced Traced::at(std::initializer_list<detail::Use> indices) const {
  const Graph::Nodes nodes = Trace::current().nodes_of(indices);
  return recorded(*this, [&](Graph& graph, NodeId id) {
    // Indices that the host knows give a view, and need no check on the device.
    if (std::ssize(nodes) != graph[id].rank ||
        !std::ranges::all_of(nodes, [&](NodeId index) { return graph[index].is_on_host; }))
      return graph.gather(id, nodes, false);
    for (auto axis = std::ssize(nodes); axis-- > 0;) id = graph.pick(id, axis, nodes[axis]);
    return id;
  });
}

Traced Traced::at_clamped(std::initializer_list<detail::Use> indices) const {
  const Graph::Nodes nodes = Trace::current().nodes_of(indices);
  return recorded(*this, [&](Graph& graph, NodeId id) { return graph.gather(id, nodes, true); });
}

Traced Traced::slice(const detail::Use& begin, const detail::Use& end, int axis, int64_t step) const {
  const Graph::Nodes bounds = Trace::current().nodes_of({begin, end});
  return recorded(*this,
                  [&](Graph& graph, NodeId id) { return graph.slice(id, axis, bounds[0], bounds[1], step); });
}

Traced Traced::transpose(const Shape& axes) const {
  return recorded(*this, [&](Graph& graph, NodeId id) { return graph.transpose(id, axes); });
}

Traced Traced::reshape(std::initializer_list<detail::Use> shape) const {
  const Graph::Nodes extents = Trace::current().nodes_of(shape);
  return recorded(*this, [&](Graph& graph, NodeId id) { return graph.reshape(id, extents); });
}

Traced Traced::expand_dims(int axis) const {
  return recorded(*this, [&](Graph& graph, NodeId id) { return graph.expand_dims(id, axis); });
}

Traced arange(const Traced& count) {
  return recorded(count, [](Graph& graph, NodeId id) { return graph.arange(id); });
}

Traced reduce(const Traced& input, Op op, const ReduceOptions& options) {
  detail::expect_unplaced(options.device, options.out);
  return recorded(input, [&](Graph& graph, NodeId id) { return graph.reduce(id, op, options); });
}

Traced scan(const Traced& input, const ScanOptions& options) {
  detail::expect_unplaced(options.device, options.out);
  return recorded(input, [&](Graph& graph, NodeId id) {
    if (options.segments)
      graph.refuse("a scan in a fused function has no segments; scan the function's result");
    const auto constant = [&](auto number) { return graph.constant(detail::Number::weak(number)); };
    return graph.scan(
        id, options,
        options.initial ? std::optional(std::visit(constant, options.initial->value())) : std::nullopt);
  });
}

}  // namespace isokern
