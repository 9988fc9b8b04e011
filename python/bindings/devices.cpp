#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "gil.hpp"
#include "isokern/selftest.hpp"

namespace isokern::python {

void bind_devices(nb::module_& module) {
  // Any of these may start a driver or wait for one.
  const nb::call_guard<ReleasedGil> released;
  module.def("devices_json", devices_json, released);
  module.def("default_device", [] { return default_device().name(); }, released);
  module.def("set_default_device", [](Given name) { set_default_device(device_named(name)); });
  module.def("canonical_name", [](std::string_view name) { return Device(name).name(); }, released);
  module.def("availability", [](std::string_view name, Given dtype) {
    const std::optional<DType> named = dtype_named(dtype);
    const Availability answer = Call().made([&] { return availability(name, named); });
    return std::pair(answer.available, answer.reason);
  });
  module.def("fence", [](std::string_view name) { fence(name); }, released);
  module.def("shutdown", [] {
    Library::forget_streams();
    const ReleasedGil while_waiting;
    shutdown();
  });

  module.def("last_device", [] {
    const std::optional<Device> device = last_device();
    return device ? std::optional(device->name()) : std::nullopt;
  });
  module.def("threads", threads);
  module.def("set_threads",
             [](Given count) { set_threads(optional_integer<int>("the thread count", count)); });
  module.def("selftest", [](std::string_view device) {
    std::vector<std::tuple<std::string, std::string, std::string, bool>> rows;
    std::vector<std::pair<std::string, std::string>> skipped;
    Call().run([&] {
      const SelftestReport report = selftest(device);
      for (const SelftestResult& result : report)
        rows.emplace_back(result.name, result.digest, result.expected, result.within_bound);
      for (const auto& [name, reason] : report.skipped) skipped.emplace_back(name, reason);
    });
    return std::pair(rows, skipped);
  });
}

}  // namespace isokern::python
