#include "ops/graph/graph.hpp"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "fused_arguments.hpp"
#include "ops/fuse/plan.hpp"
#include "ops/statistics/formulas.hpp"

namespace isokern::python {
namespace {

using detail::Graph;
using detail::NodeId;

DType needed_dtype(nb::handle dtype) { return dtype_named(dtype).value_or(DType::float64); }

auto nodes_from(const nb::callable& function) {
  return [&function](const Graph::Nodes& nodes) { return nb::cast<Graph::Nodes>(function(nodes)); };
}

void bind_array_nodes(nb::class_<Graph>& graph) {
  graph.def("extent", &Graph::extent)
      .def("element_count", &Graph::element_count)
      .def("arange", &Graph::arange)
      .def("expand_dims", &Graph::expand_dims)
      .def("transpose", &Graph::transpose)
      .def("slice", &Graph::slice)
      .def("pick", &Graph::pick)
      .def("reshape", &Graph::reshape)
      .def("parts", &Graph::parts)
      .def("from_parts", &Graph::from_parts)
      .def("statistic",
           [](Graph& self, Given name, const Graph::Nodes& arrays, Given axis, Given dtype, Given keepdims,
              Given ddof, Given ord) {
             return detail::add_statistic(
                 self, detail::parse_statistic(text(name)), arrays,
                 {axes_of(axis), dtype_named(dtype), real(ddof), optional_real(ord), flag(keepdims)});
           })
      .def("gather", &Graph::gather)
      .def("reduce",
           [](Graph& self, NodeId array, Given op, Given axis, Given dtype, Given keepdims, Given exact) {
             return self.reduce(array, parse_op(text(op)),
                                {.axis = axes_of(axis),
                                 .exact = flag(exact),
                                 .dtype = dtype_named(dtype),
                                 .keepdims = flag(keepdims)});
           })
      .def("scan",
           [](Graph& self, NodeId array, Given op, Given exclusive, Given initial, Given axis, Given dtype) {
             return self.scan(array,
                              {.op = parse_op(text(op)),
                               .exclusive = flag(exclusive),
                               .axis = integer<int>("axis", axis),
                               .dtype = dtype_named(dtype)},
                              optional_integer<NodeId>("initial", initial));
           });
}

}  // namespace

void bind_graph(nb::module_& module) {
  nb::class_<Graph> graph(module, "Graph");
  graph.def("set_place", &Graph::set_place)
      .def("describe",
           [](const Graph& self, NodeId id) {
             return std::tuple(dtype_name(self[id].dtype()), self[id].rank, self[id].type.is_weak,
                               self[id].is_on_host);
           })
      .def("constant",
           [](Graph& self, Given value) {
             const std::optional<detail::Number> number = number_of(value);
             return number ? std::optional(self.constant(*number)) : std::nullopt;
           })
      .def("capture",
           [](Graph& self, Given array) { return self.argument(detail::signature_of(Call().read(array))); })
      .def("apply", &Graph::apply)
      .def("weakened", &Graph::weakened)
      .def("cast",
           [](Graph& self, NodeId value, Given dtype) { return self.cast(value, needed_dtype(dtype)); })
      .def("bit_cast",
           [](Graph& self, NodeId value, Given dtype) { return self.bit_cast(value, needed_dtype(dtype)); })
      .def("while_loop",
           [](Graph& self, const nb::callable& test, const nb::callable& body, const Graph::Nodes& initial) {
             return self.while_loop([&](const Graph::Nodes& nodes) { return nb::cast<NodeId>(test(nodes)); },
                                    nodes_from(body), initial);
           })
      .def("fori_loop", [](Graph& self, NodeId lower, NodeId upper, const nb::callable& body,
                           const Graph::Nodes& initial) {
        return self.fori_loop(lower, upper, nodes_from(body), initial);
      });
  bind_array_nodes(graph);

  module.def("functions", [] {
    std::vector<std::tuple<std::string_view, int, std::string_view>> offered;
    for (const detail::Function& function : detail::all_functions()) {
      if (!function.summary.empty()) offered.emplace_back(function.name, function.arity, function.summary);
    }
    return offered;
  });
}

}  // namespace isokern::python
