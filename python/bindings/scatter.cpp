#include "isokern/error.hpp"
#include "ops/scatter/plans.hpp"
#include "ranks.hpp"

namespace isokern::python {
namespace {

namespace scatter = detail::scatter;

/// The arguments of scatter_add.
struct Scattered {
  Scattered(Given given_index, Given given_values, Given given_size, Given dtype, Given device) {
    call.prefer_gpu_array();
    // A plain number says nothing about the kind of result.
    if (PyFloat_Check(given_values.ptr()) || PyLong_Check(given_values.ptr())) call.read(given_index);
    values = call.read(given_values);
    index = call.read(given_index);
    size = integer("size", given_size);
    options = {dtype_named(dtype), device_named(device)};
  }

  Call call;
  Array index;
  Array values;
  int64_t size;
  ScatterOptions options;
};

/// The arguments of histogram.
struct Binned {
  Binned(Given x, Given bins, Given range, Given weights, Given device) {
    call.prefer_gpu_array();
    input = call.read(x);
    options = {.weights = call.read_optional(weights), .device = device_named(device)};
    if (nb::isinstance<nb::str>(bins))
      throw InvalidArgument(
          "histogram: bins must be a count or edges; numpy.histogram_bin_edges knows the rules by name");
    if (nb::hasattr(bins, "__len__") && nb::cast<int>(nb::getattr(bins, "ndim", nb::int_(1))) > 0) {
      options.bins = call.read(bins);
    } else {
      options.bins = integer("bins", bins);
    }
    if (range.is_none()) return;
    if (nb::len(range) != 2) throw InvalidArgument("histogram: range must be the first edge and the last");
    options.range = {real(range[0]), real(range[1])};
  }

  /// The counts and the edges, as the caller's arrays.
  nb::object result(bool density, nb::handle out, detail::FunctionRef<Histogram()> work) {
    options.density = density;
    if (!out.is_none()) {
      for (const nb::handle array :
           nb::isinstance<nb::tuple>(out) ? nb::borrow<nb::tuple>(out) : nb::make_tuple(out))
        options.out.push_back(call.write(array).value_or(Array()));
      call.run([&] { work(); });
      return nb::borrow(out);
    }
    const Histogram made = call.made(work);
    return nb::make_tuple(call.compute([&] { return made.counts; }),
                          call.compute([&] { return made.edges; }));
  }

  Call call;
  Array input;
  HistogramOptions options;
};

nb::object run_scatter_add(Given index, Given values, Given size, Given dtype, Given device, Given out) {
  Scattered given(index, values, size, dtype, device);
  given.call.write(out);
  return given.call.fill(
      scatter::scattered_spec("scatter_add", detail::spec_of(given.index), detail::spec_of(given.values),
                              given.size, given.options.dtype),
      [&](const Array& output) {
        given.options.out = output;
        scatter_add(given.index, given.values, given.size, given.options);
      });
}

nb::object run_segment_sum(Given x, Given offsets, Given dtype, Given device, Given out) {
  Call call;
  call.prefer_gpu_array();
  const Array values = call.read(x);
  const Array bounds = call.read(offsets);
  ScatterOptions options{dtype_named(dtype), device_named(device), call.write(out)};
  return call.fill(scatter::segment_sum_spec(detail::spec_of(values), detail::spec_of(bounds), options.dtype),
                   [&](const Array& output) {
                     options.out = output;
                     segment_sum(values, bounds, options);
                   });
}

nb::object run_bincount(Given x, Given weights, Given minlength, Given device, Given out) {
  Call call;
  call.prefer_gpu_array();
  const Array integers = call.read(x);
  const BincountOptions options{call.read_optional(weights), integer("minlength", minlength),
                                device_named(device), call.write(out)};
  return call.compute([&] { return bincount(integers, options); });
}

}  // namespace

void bind_scatter(nb::module_& module) {
  module.def("scatter_add", run_scatter_add);
  module.def("segment_sum", run_segment_sum);
  module.def("bincount", run_bincount);
  module.def("histogram",
             [](Given x, Given bins, Given range, Given weights, Given density, Given device, Given out) {
               Binned given(x, bins, range, weights, device);
               return given.result(flag(density), out, [&] { return histogram(given.input, given.options); });
             });

  module.def("scatter_add_over", [](const PythonRanks& ranks, Given index, Given values, Given size,
                                    Given dtype, Given device, Given out) {
    Scattered given(index, values, size, dtype, device);
    given.options.out = given.call.write(out);
    return given.call.compute([&] {
      return detail::distributed::scatter_add(ranks, given.index, given.values, given.size, given.options);
    });
  });
  module.def("histogram_over", [](const PythonRanks& ranks, Given x, Given bins, Given range, Given weights,
                                  Given density, Given device, Given out) {
    Binned given(x, bins, range, weights, device);
    return given.result(flag(density), out,
                        [&] { return detail::distributed::histogram(ranks, given.input, given.options); });
  });

  bind_partial<PartialScatter>(module, "PartialScatter")
      .def_static("of", [](Given index, Given values, Given size, Given dtype, Given device) {
        Scattered given(index, values, size, dtype, device);
        return given.call.made(
            [&] { return PartialScatter(given.index, given.values, given.size, given.options); });
      });
  bind_partial<PartialHistogram>(module, "PartialHistogram")
      .def("edges", [](const PartialHistogram& self) { return numpy::share(self.edges()); })
      .def_static("of", [](Given x, Given bins, Given range, Given weights, Given device) {
        Binned given(x, bins, range, weights, device);
        return given.call.made([&] { return PartialHistogram(given.input, given.options); });
      });
}

}  // namespace isokern::python
