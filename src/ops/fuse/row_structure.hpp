#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ops/graph/graph.hpp"

namespace isokern::detail {

/// What is known of a graph whose reductions all run along the same axes, and whose rows never meet: a
/// softmax, a variance, a normalisation. Such a graph can finish one row before it reads the next.
struct RowStructure {
  static std::optional<RowStructure> of(const Graph& graph, std::span<const NodeId> live,
                                        std::span<const NodeId> results);

  /// Whether the node follows from reductions and numbers alone.
  bool is_per_row(NodeId id) const { return roles[id].is_per_row; }

  struct Role {
    bool follows_reduction = false;
    bool is_per_row = false;
    /// Bit k is set if a value that follows a reduction lacks axis k of the terms.
    uint64_t dropped = 0;
  };

  std::vector<NodeId> reductions;
  /// Of each, ascending.
  Shape axes;
  int rank = 0;
  std::vector<Role> roles;
  /// Whether some rows of the arguments are all that those rows of the results need.
  bool has_plain_arguments = true;
};

}  // namespace isokern::detail
