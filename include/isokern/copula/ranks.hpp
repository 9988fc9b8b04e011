#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "isokern/copula/pair.hpp"

#pragma GCC visibility push(default)

// From data to probabilities and back. A table has a row for each observation, fewer than 2^30 of them, and a
// column for each variable; a vector is one column. Numbers are compared exactly, and results are float64.
namespace isokern::copula {

/// Equal numbers share the mean of their ranks, or get them in the order of their rows.
enum class Ties : uint8_t { average, first };

Ties parse_ties(std::string_view name);

struct PseudoObsOptions {
  Ties ties = Ties::average;
  std::optional<Device> device{};
  std::optional<Array> out{};
  /// One for each column, or none. A discrete column gets the share of its numbers that are no greater, and a
  /// further column after all the others gets the share that is less. That is the table for a vine with these
  /// types.
  std::vector<VarType> var_types{};
};

/// Each number's rank in its column over n + 1. A NaN stays, and does not count towards n.
Array pseudo_obs(const Array& table, const PseudoObsOptions& options = {});

struct RankOptions {
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// The inverse of pseudo_obs: for each column of `u`, the quantiles of that column of `table`, which is
/// finite or NaN where a number is missing. They run straight from one observation to the next, and stay at
/// the outermost ones. A NaN in `u`, or a number further than 2^-16 outside [0, 1], gives NaN.
Array empirical_quantile(const Array& table, const Array& u, const RankOptions& options = {});

/// Kendall's tau-b of two vectors, as an array of no axes. It is NaN if one is constant or holds a NaN.
Array kendall_tau(const Array& x, const Array& y, const RankOptions& options = {});

/// The same for each pair of a table's columns, up to 4096 of them, as a symmetric matrix.
Array kendall_tau_matrix(const Array& table, const RankOptions& options = {});

}  // namespace isokern::copula

#pragma GCC visibility pop
