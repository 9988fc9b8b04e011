#pragma once

#include <string_view>

#include "isokern/detail/function_ref.hpp"
#include "ops/copula/margins/model.hpp"

namespace isokern::detail {

/// A table's columns in ascending order, as the lines of a matrix in a device's memory. NaN comes last.
struct SortedColumns {
  /// Throws InvalidArgument for a column that has an infinity, or no number.
  SortedColumns(std::string_view operation, const Array& table, const Device& device,
                std::span<const std::string> names = {});

  Array lines;
  /// Of the numbers in each line.
  std::vector<int64_t> counts;
};

/// Margins in the memory of a device that has been chosen.
class MarginLookup {
 public:
  MarginLookup(const MarginsModel& model, const Device& device);
  MarginLookup(const SortedColumns& columns, const Device& device);

  /// Both are contiguous float64 arrays of whole rows, anywhere. They are the same or share no element.
  void quantiles(const Array& u, const Array& values) const;
  void probabilities(const Array& values, const Array& u) const;

 private:
  /// Gives `step` pieces of both arrays as matrices on the device, which share no element.
  void for_each_piece(const Array& input, const Array& output,
                      FunctionRef<void(const Array&, const Array&)> step) const;

  Device device_;
  Array lines_;
  /// A row for each MarginTerm, and a column for each line.
  Array terms_;
  /// Whether all margins are continuous and empirical.
  bool are_plain_ = true;
};

}  // namespace isokern::detail
