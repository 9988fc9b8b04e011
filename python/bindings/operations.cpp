#include <fmt/format.h>

#include "bindings.hpp"
#include "isokern/error.hpp"
#include "ops/registry.hpp"

namespace isokern::python {
namespace {

struct Unboxer {
  Call& call;
  nb::handle given;
  std::string_view operation;
  size_t place;

  std::string name() const { return fmt::format("{}: argument {}", operation, place + 1); }

  void operator()(Array& value) const { value = call.read(given); }
  void operator()(std::optional<Array>& value) const { value = call.read_optional(given); }
  void operator()(bool& value) const { value = flag(given); }
  void operator()(int& value) const { value = integer<int>(name().c_str(), given); }
  void operator()(int64_t& value) const { value = integer(name().c_str(), given); }
  void operator()(double& value) const { value = real(given); }
  void operator()(std::string& value) const { value = text(given); }
};

nb::object call_operation(std::string_view name, const nb::tuple& given, Given device, Given out) {
  const std::vector<detail::Operation>& all = detail::registered_operations();
  const auto operation = std::ranges::find(all, name, &detail::Operation::name);
  if (operation == all.end() || operation->parameters.size() != given.size())
    throw InvalidArgument(fmt::format("no operation {} with {} arguments is registered", name, given.size()));
  Call call;
  call.prefer_gpu_array();
  std::vector<detail::BoxedArgument> arguments = operation->parameters;
  for (size_t k = 0; k < arguments.size(); ++k) std::visit(Unboxer{call, given[k], name, k}, arguments[k]);
  const detail::Placement placement{device_named(device), call.write(out)};
  return call.compute([&] { return operation->call(placement, arguments); });
}

}  // namespace

void bind_operations(nb::module_& module) {
  module.def(
      "call_operation", call_operation,
      nb::sig(
          "def call_operation(name: str, arguments: tuple, device: object, out: object, /) -> typing.Any"));
}

}  // namespace isokern::python
