#include "bindings.hpp"
#include "isokern/error.hpp"
#include "ops/order/plans.hpp"

namespace isokern::python {
namespace {

namespace order = detail::order;

/// The arrays of a tuple, or none.
Arrays claim_each(Call& call, nb::handle out) {
  Arrays arrays;
  if (out.is_none()) return arrays;
  if (!nb::isinstance<nb::tuple>(out) || nb::len(out) == 0)
    throw InvalidArgument("out must be a tuple with an array for each result");
  for (const nb::handle array : out) {
    const std::optional<Array> elements = call.write(array);
    if (!elements) throw InvalidArgument("out must have an array for each result");
    arrays.push_back(*elements);
  }
  return arrays;
}

/// Runs a public function whose options have the caller's `out`.
nb::object fill_given(Call& call, nb::handle out, detail::FunctionRef<void()> work) {
  call.run(work);
  return nb::borrow(out);
}

nb::object run_sort(Given x, Given gives_indices, Given axis, Given descending, Given device, Given out) {
  Call call;
  const Array input = call.read(x);
  SortOptions options{optional_integer<int>("axis", axis), flag(descending), device_named(device),
                      call.write(out)};
  const bool is_argsort = flag(gives_indices);
  const order::SortPlan plan(detail::spec_of(input),
                             is_argsort ? order::SortPlan::Gives::indices : order::SortPlan::Gives::values,
                             options);
  call.keep_gil_if_brief(input.size(), options.device);
  return call.perform(is_argsort ? argsort : sort, plan, input, options);
}

nb::object run_topk(Given x, Given k, Given axis, Given largest, Given device, Given out) {
  Call call;
  const Array input = call.read(x);
  const int64_t count = integer("k", k);
  const TopkOptions options{integer<int>("axis", axis), flag(largest), device_named(device),
                            claim_each(call, out)};
  if (!out.is_none()) return fill_given(call, out, [&] { topk(input, count, options); });
  const order::TopkPlan plan(detail::spec_of(input), count, options);
  return call.fill_several(plan.results,
                           [&](std::span<const Array> outputs) { plan.run(input, options, outputs); });
}

nb::object run_quantile(Given x, Given q, Given axis, Given keepdims, Given device, Given out) {
  Call call;
  const Array input = call.read(x);
  const Array shares = call.read(q);
  const bool is_weak = PyFloat_CheckExact(q.ptr()) || PyLong_CheckExact(q.ptr());
  const QuantileOptions options{axes_of(axis), flag(keepdims), device_named(device), call.write(out)};
  const auto plan =
      call.made([&] { return order::QuantilePlan(detail::spec_of(input), shares, is_weak, options); });
  return call.perform(
      [&](const auto&...) {
        is_weak ? quantile(input, plan.shares[0], options) : quantile(input, shares, options);
      },
      plan, input, options);
}

nb::object run_searchsorted(Given sorted, Given values, Given side, Given device, Given out) {
  Call call;
  call.prefer_gpu_array();
  const Array line = call.read(sorted);
  const Array sought = call.read(values);
  const SearchOptions options{parse_side(text(side)), device_named(device), call.write(out)};
  return call.perform(searchsorted, order::SearchPlan(detail::spec_of(line), detail::spec_of(sought)), line,
                      sought, options);
}

nb::object run_compress(Given mask, Given x, Given axis, Given device, Given out) {
  Call call;
  call.prefer_gpu_array();
  const Array input = call.read(x);
  const Array flags = call.read(mask);
  const CompressOptions options{optional_integer<int>("axis", axis), device_named(device), call.write(out)};
  if (options.out) return fill_given(call, out, [&] { compress(flags, input, options); });
  const auto plan = call.made([&] { return order::CompressPlan(flags, input, options); });
  return call.fill(plan.result, [&](const Array& output) { plan.run(output); });
}

nb::object run_nonzero(Given x, Given device, Given out) {
  Call call;
  const Array input = call.read(x);
  const NonzeroOptions options{device_named(device), claim_each(call, out)};
  if (!out.is_none()) return fill_given(call, out, [&] { nonzero(input, options); });
  const auto plan = call.made([&] { return order::NonzeroPlan(input, options); });
  return call.fill_several(plan.results, [&](std::span<const Array> outputs) { plan.run(outputs); });
}

nb::object run_unique(Given x, Given return_inverse, Given return_counts, Given device, Given out) {
  Call call;
  const Array input = call.read(x);
  const UniqueOptions options{flag(return_inverse), flag(return_counts), device_named(device),
                              claim_each(call, out)};
  if (!out.is_none()) return fill_given(call, out, [&] { unique(input, options); });
  const auto plan = call.made([&] { return order::UniquePlan(input, options); });
  return call.fill_several(plan.results,
                           [&](std::span<const Array> outputs) { plan.run(input, options, outputs); });
}

}  // namespace

void bind_sorting(nb::module_& module) {
  module.def("sort", run_sort);
  module.def("topk", run_topk);
  module.def("quantile", run_quantile);
  module.def("searchsorted", run_searchsorted);
  module.def("compress", run_compress);
  module.def("nonzero", run_nonzero);
  module.def("unique", run_unique);
}

}  // namespace isokern::python
