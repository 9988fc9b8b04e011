#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

/// A table in which each number that a heavily tied column repeats is moved to a random latent value among
/// the ranks that it shares. Left in one point, such rows would pass for dependence. The draws have a fixed
/// seed.
class JitteredTies {
 public:
  /// `columns` are the contiguous rows of a float64 matrix on the host. Discrete ones are left alone. The
  /// latent values start out uniform.
  JitteredTies(const Array& columns, const std::vector<bool>& is_discrete);

  bool empty() const { return tied_columns_.empty(); }
  /// For each column, whether it is heavily tied.
  std::vector<bool> flags() const;
  /// The chance that two rows tie, in the column where it is greatest.
  double greatest_share() const { return greatest_share_; }
  /// With a row for each observation. It has no numbers if there are no heavy ties.
  const Array& table() const { return table_; }
  /// The `columns` with the lower end of its range for each tied number, and with the upper end.
  std::array<Array, 2> bounds(const Array& columns) const;

  /// One Metropolis step for each latent value, towards the density whose logarithm `log_pdf(table, out)`
  /// writes.
  void move_towards(FunctionRef<void(const Array&, const Array&)> log_pdf);

 private:
  /// A row, and the probabilities that its ranks stand for.
  struct Cell {
    uint32_t row;
    double low;
    double high;
  };
  struct TiedColumn {
    uint32_t index;
    std::vector<Cell> cells;
  };

  double& latent_of(const TiedColumn& column, const Cell& cell) const;
  /// A new latent value, and another uniform number.
  std::pair<double, double> draw(const TiedColumn& column, const Cell& cell) const;

  std::vector<TiedColumn> tied_columns_;
  Array table_;
  double greatest_share_ = 0;
  uint32_t steps_ = 0;
};

}  // namespace isokern::detail
