#pragma once

#include <optional>
#include <vector>

#include "isokern/random.hpp"
#include "ops/output.hpp"

namespace isokern::detail {

/// An array of random numbers. The operands are as in draws.hpp, and all are numbers.
class RandomPlan {
 public:
  RandomPlan(Distribution distribution, const Shape& shape, std::vector<Argument> operands);

  int64_t size() const { return size_; }

  /// Checks that `out` fits, and fills it.
  void run_into(const std::optional<Device>& requested, const Array& out) const;

  ArraySpec result;

 private:
  void run(const std::optional<Device>& requested, const Array& output) const;
  /// Of a part that is in the device's memory, and starts `first` items into the result.
  void fill_by_element(const Device& device, const Array& part, int64_t first) const;
  void fill_by_column(const Device& device, const Array& part, int64_t first) const;
  std::vector<Argument> arguments_for(const Shape& shape, int64_t first) const;
  uint64_t start() const { return operands_[1].number.bits; }

  int64_t size_;
  Distribution distribution_;
  std::vector<Argument> operands_;
  /// What counts as one step of the index: a point of Sobol's, or else an element.
  Shape item_;
};

}  // namespace isokern::detail
