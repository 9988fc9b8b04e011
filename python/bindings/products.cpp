#include <fmt/format.h>

#include "bindings.hpp"
#include "isokern/error.hpp"
#include "ops/products/plans.hpp"

namespace isokern::python {
namespace {

/// An integer, or a tuple or list of one or two.
PerAxis per_axis(const char* name, nb::handle given) {
  if (!nb::isinstance<nb::tuple>(given) && !nb::isinstance<nb::list>(given)) return integer(name, given);
  const size_t count = nb::len(given);
  if (count != 1 && count != 2)
    throw InvalidArgument(fmt::format("conv2d: {} must be one integer or two, not {}", name, count));
  return {integer(name, given[0]), integer(name, given[count - 1])};
}

template <class Plan, class Options>
nb::object perform_product(Array (*function)(const Array&, const Array&, const Options&), Given first,
                           Given second, Options options, Given out) {
  Call call;
  call.prefer_gpu_array();
  const Array left = call.read(first);
  const Array right = call.read(second);
  options.out = call.write(out);
  const Plan plan(detail::spec_of(left), detail::spec_of(right), options);
  return call.perform(function, plan, left, right, options);
}

nb::object run_matmul(Given a, Given b, Given dtype, Given device, Given out) {
  return perform_product<detail::MatmulPlan>(
      matmul, a, b, {.dtype = dtype_named(dtype), .device = device_named(device)}, out);
}

nb::object run_conv2d(Given x, Given w, Given stride, Given padding, Given dilation, Given groups,
                      Given dtype, Given device, Given out) {
  const std::optional<std::string> mode =
      nb::isinstance<nb::str>(padding) ? std::optional(text(padding)) : std::nullopt;
  if (mode && mode != "same" && mode != "valid")
    throw InvalidArgument(
        fmt::format(R"(conv2d: padding must be integers, "same" or "valid", not "{}")", *mode));
  return perform_product<detail::Conv2dPlan>(conv2d, x, w,
                                             {.stride = per_axis("stride", stride),
                                              .padding = mode ? 0 : per_axis("padding", padding),
                                              .same = mode == "same",
                                              .dilation = per_axis("dilation", dilation),
                                              .groups = integer("groups", groups),
                                              .dtype = dtype_named(dtype),
                                              .device = device_named(device)},
                                             out);
}

}  // namespace

void bind_products(nb::module_& module) {
  module.def("matmul", run_matmul);
  module.def("conv2d", run_conv2d);
}

}  // namespace isokern::python
