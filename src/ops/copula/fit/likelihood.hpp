#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ops/copula/fit/sample.hpp"

namespace isokern::detail {

/// A part of a sample's log-likelihood, which is one item of a PairBatch.
struct LikelihoodPart {
  /// The sum of log densities, the same of discrete variables, or chances of ranges from an h-function.
  enum class Kind : uint8_t { points, discrete, ranges };

  /// Rows that have a range in common, and whose chance is a weighted sum over `nodes`.
  struct Term {
    double rows;
    uint32_t nodes;
  };

  Kind kind;
  /// GIVE_LOG_PDF, or the h-function that is taken at both ends of a range for each node.
  uint32_t task;
  /// Vectors on any device.
  Array first;
  Array second;
  std::optional<std::array<Array, 2>> left_limits{};
  std::optional<Array> weights{};
  std::vector<Term> terms{};
  std::vector<double> node_weights{};

  /// Of ranges, from what the kernel wrote, be it probabilities or tails.
  double log_chance(const double* ends) const;
};

/// A row counts with the mean of the density over its ranges, so that independence has the log-likelihood 0.
struct Likelihood {
  /// In the order of their kinds, in which they are added.
  std::vector<LikelihoodPart> parts;
  int64_t observations = 0;
  /// So many rows of equal weight would tell as much.
  double effective_observations = 0;
  bool has_ranges = false;
  bool is_discrete = false;

  Likelihood() = default;
  Likelihood(const PairSample& sample, const Clip& clip);
};

}  // namespace isokern::detail
