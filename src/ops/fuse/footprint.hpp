#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <vector>

#include "codegen/code.hpp"
#include "ops/graph/node.hpp"

namespace isokern::detail {

/// About what a kernel would take as arguments in order to compute some nodes.
class Footprint {
 public:
  Footprint() = default;
  static Footprint array(NodeId id) { return {{static_cast<uint64_t>(id)}, {}}; }
  static Footprint number(NodeId id) { return {{}, {static_cast<uint64_t>(id)}}; }

  /// Each array becomes another input.
  Footprint through(NodeId view) const {
    Footprint seen = *this;
    for (uint64_t& key : seen.arrays_) key = (key + 1) * 0x9E3779B97F4A7C15 + view;
    std::ranges::sort(seen.arrays_);
    return seen;
  }

  void add(const Footprint& other) {
    arrays_ = joined(arrays_, other.arrays_);
    numbers_ = joined(numbers_, other.numbers_);
  }

  /// The share of a kernel's arguments that these take.
  double share() const {
    return std::max(static_cast<double>(arrays_.size()) / codegen::kMostArrays,
                    static_cast<double>(numbers_.size()) / codegen::kMostParameters);
  }

 private:
  using Keys = std::vector<uint64_t>;

  Footprint(Keys arrays, Keys numbers) : arrays_(std::move(arrays)), numbers_(std::move(numbers)) {}

  static Keys joined(const Keys& a, const Keys& b) {
    Keys both;
    std::ranges::set_union(a, b, std::back_inserter(both));
    return both;
  }

  Keys arrays_;
  Keys numbers_;
};

}  // namespace isokern::detail
