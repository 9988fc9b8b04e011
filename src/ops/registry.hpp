#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "isokern/array.hpp"

// Operations that the self-test and the Python package find by name, so that adding one edits neither.
namespace isokern::detail {

/// The options that every operation has.
struct Placement {
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The types that an operation's other arguments may have.
using BoxedArgument = std::variant<Array, std::optional<Array>, bool, int, int64_t, double, std::string>;

/// A call on generated input, and the digest that it must have. WebGPU need only come close in float32.
struct PinnedCheck {
  Array (*compute)(const Device& device);
  std::string_view digest;
};

struct Operation {
  std::string_view name;
  /// A value of each argument's type.
  std::vector<BoxedArgument> parameters;
  std::function<Array(const Placement&, std::span<const BoxedArgument>)> call;
  PinnedCheck check;
};

/// By name.
const std::vector<Operation>& registered_operations();

/// A constant of this type registers an operation when the library is loaded.
class Registration {
 public:
  template <class... Parameters>
  Registration(std::string_view name, Array (*function)(const Placement&, Parameters...),
               PinnedCheck check) noexcept {
    const auto call = [function](const Placement& placement, std::span<const BoxedArgument> arguments) {
      return [&]<size_t... kPlaces>(std::index_sequence<kPlaces...>) {
        return function(placement, std::get<std::decay_t<Parameters>>(arguments[kPlaces])...);
      }(std::index_sequence_for<Parameters...>());
    };
    add({name, {BoxedArgument(std::in_place_type<std::decay_t<Parameters>>)...}, call, check});
  }

 private:
  static void add(Operation operation);
};

}  // namespace isokern::detail
