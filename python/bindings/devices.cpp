#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "gil.hpp"
#include "isokern/selftest.hpp"

namespace isokern::python {

using namespace nb::literals;

void bind_devices(nb::module_& module) {
  // Any of these may start a driver or wait for one.
  const nb::call_guard<ReleasedGil> released;
  module.def("devices_json", devices_json, released);
  module.def("default_device", [] { return default_device().name(); }, released);
  module.def(
      "set_default_device",
      [](std::optional<std::string_view> name) { set_default_device(device_named(name)); }, "name"_a.none(),
      released);
  module.def("canonical_name", [](std::string_view name) { return Device(name).name(); }, "name"_a, released);
  module.def(
      "availability",
      [](std::string_view name, std::optional<std::string_view> dtype) {
        const Availability answer =
            availability(name, dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt);
        return std::pair(answer.available, answer.reason);
      },
      "name"_a, "dtype"_a.none(), released);
  module.def("fence", [](std::string_view name) { fence(name); }, "name"_a, released);
  module.def("shutdown", shutdown, released);

  module.def("last_device", [] {
    const std::optional<Device> device = last_device();
    return device ? std::optional(device->name()) : std::nullopt;
  });
  module.def("threads", threads);
  module.def("set_threads", set_threads, "count"_a.none());
  module.def(
      "selftest",
      [](std::string_view device) {
        std::vector<std::tuple<std::string, std::string, std::string, bool>> rows;
        std::vector<std::pair<std::string, std::string>> skipped;
        run_released(nullptr, [&] {
          const SelftestReport report = selftest(device);
          for (const SelftestResult& result : report)
            rows.emplace_back(result.name, result.digest, result.expected, result.within_bound);
          for (const auto& [name, reason] : report.skipped) skipped.emplace_back(name, reason);
        });
        return std::pair(rows, skipped);
      },
      "device"_a);
}

}  // namespace isokern::python
