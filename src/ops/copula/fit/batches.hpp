#pragma once

#include <cstdint>
#include <vector>

#include "isokern/array.hpp"
#include "ops/copula/fit/selection.hpp"

namespace isokern::detail {

/// A part of a sample's likelihood, which takes one run of the pair kernel.
struct Batch {
  /// Rows that have a range in common, and whose chance is a weighted sum over `nodes`.
  struct Term {
    double rows;
    uint32_t nodes;
  };

  /// GIVE_LOG_PDF, or the h-function that is taken at both ends of a range for each node.
  uint32_t task;
  Clip clip;
  /// Vectors in the device's memory.
  Array first;
  Array second;
  std::vector<Term> terms{};
  /// For each node.
  std::vector<double> weights{};

  /// From what the kernel wrote, be it probabilities or tails.
  double log_likelihood(const Device& device, const Array& results) const;
};

/// A row counts with the mean of the density over its ranges, so that independence has the log-likelihood 0.
std::vector<Batch> batches_of(const Device& device, const PairSample& sample, const Clip& clip);

}  // namespace isokern::detail
