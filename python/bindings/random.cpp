#include <nanobind/stl/vector.h>

#include "fused_arguments.hpp"
#include "ops/random/draws.hpp"
#include "ops/random/plan.hpp"

namespace isokern::python {
namespace {

using detail::Graph;

detail::Distribution distribution_of(std::string_view name, std::optional<DType> dtype) {
  const detail::Variate variate = detail::parse_variate(name);
  return {variate, dtype.value_or(detail::default_dtype(variate))};
}

nb::object draw(std::string_view variate, const nb::tuple& extents, const nb::tuple& numbers, Given dtype,
                Given device, Given out) {
  Call call;
  const std::optional<Array> given = call.write(out);
  Shape shape;
  for (const nb::handle extent : extents) shape.push_back(integer("an extent", extent));
  std::vector<detail::Argument> operands;
  for (const nb::handle number : numbers) operands.emplace_back(number_of(number).value());
  const std::optional<DType> wanted = given && dtype.is_none() ? given->dtype() : dtype_named(dtype);
  const detail::RandomPlan plan(distribution_of(variate, wanted), shape, std::move(operands));

  std::optional<Device> named = device_named(device);
  if (!given && named && named->is_gpu()) call.place_on(*named);
  call.keep_gil_if_brief(plan.size(), named);
  return call.fill(plan.result, [&](const Array& output) { plan.run_into(named, output); });
}

}  // namespace

void bind_random(nb::module_& module) {
  module.def("draw", draw);
  nb::borrow<nb::class_<Graph>>(nb::type<Graph>())
      .def("draws_at",
           [](Graph& graph, std::string_view variate, Given dtype, Graph::Nodes operands) {
             return detail::draws_at(graph, distribution_of(variate, dtype_named(dtype)),
                                     std::move(operands));
           })
      .def("draws_of_shape", [](Graph& graph, std::string_view variate, Given dtype, Graph::Nodes operands,
                                const Graph::Nodes& shape) {
        return detail::draws_of_shape(graph, distribution_of(variate, dtype_named(dtype)), shape,
                                      std::move(operands));
      });
}

}  // namespace isokern::python
