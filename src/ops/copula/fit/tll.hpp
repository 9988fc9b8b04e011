#pragma once

#include <span>
#include <vector>

#include "isokern/copula/pair.hpp"
#include "ops/copula/fit/sample.hpp"

namespace isokern::detail {

/// For each sample, which has two complete rows or more: vinecopulib's default TLL estimate. That is a
/// Gaussian kernel density of the normal scores, on a grid whose margins are then scaled to be uniform.
std::vector<copula::Pair> estimate_tll(const Device& device, std::span<const PairSample* const> samples);

}  // namespace isokern::detail
