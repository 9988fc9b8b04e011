#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "isokern/kernel.hpp"
#include "ops/kernel/access.hpp"

namespace isokern::python {
namespace {

using KernelNumber = std::optional<std::variant<int64_t, uint64_t, double>>;

/// `numbers` has an entry for each argument, which is None where the next of `arrays` goes.
void run_kernel(const Kernel& kernel, int64_t begin, int64_t end, const std::vector<KernelNumber>& numbers,
                const std::vector<Given>& arrays, const std::vector<bool>& writable, Given name) {
  Call call;
  std::optional<Device> device = device_named(name);
  std::vector<KernelArgument> arguments;
  std::vector<bool> read_only;
  size_t next = 0;
  for (const KernelNumber& number : numbers) {
    read_only.push_back(!number && !writable.at(next));
    if (number) {
      arguments.emplace_back(std::visit([](auto value) { return Scalar(value); }, *number));
      continue;
    }
    const Array array = call.read(arrays.at(next++));
    if ((!device || device->kind() == DeviceKind::automatic) && array.device().is_gpu())
      device = array.device();
    arguments.emplace_back(array);
  }
  call.run([&] {
    detail::KernelAccess::run(kernel, Range(device ? *device : default_device(), begin, end), arguments,
                              read_only);
  });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def("__init__",
           [](Kernel* self, std::string name, std::string opencl, std::string wgsl) {
             new (self) Kernel(std::move(name), {std::move(opencl), std::move(wgsl)});
           })
      .def("run", run_kernel);
}

}  // namespace isokern::python
