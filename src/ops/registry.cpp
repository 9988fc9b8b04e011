#include "ops/registry.hpp"

#include <algorithm>

namespace isokern::detail {
namespace {

std::vector<Operation>& all_operations() {
  static auto& operations = *new std::vector<Operation>();
  return operations;
}

}  // namespace

const std::vector<Operation>& registered_operations() { return all_operations(); }

void Registration::add(Operation operation) {
  std::vector<Operation>& operations = all_operations();
  const auto place = std::ranges::upper_bound(operations, operation.name, {}, &Operation::name);
  operations.insert(place, std::move(operation));
}

}  // namespace isokern::detail
