#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/ranking.hpp"
#include "ops/arrays/arithmetic.hpp"
#include "ops/fuse/footprint.hpp"
#include "ops/fuse/growing_list.hpp"
#include "ops/fuse/kernel.hpp"
#include "ops/fuse/row_structure.hpp"
#include "ops/graph/graph.hpp"

namespace isokern::detail {

/// A finished graph, and what its calls have in common: which nodes are stored, and in what order.
///
/// Work goes in steps. A kernel reads what earlier steps have stored, and computes all else that it needs.
/// Reductions have the odd steps. Which nodes of a step share a kernel depends on the shapes of a call.
class FusedProgram {
 public:
  static constexpr int kNotStored = -1;

  /// If its calls are `cached`, they are so small that a costly value is better stored than computed twice.
  FusedProgram(Graph graph, const Graph::Nodes& results, bool are_cached = false);

  const Graph& graph() const { return graph_; }
  std::span<const NodeId> results() const { return results_; }
  /// The same, with the parts of complex ones. Each is stored, and none comes twice.
  std::span<const NodeId> written() const { return written_; }
  /// Those whose shape or value the results depend on, in order.
  std::span<const NodeId> live() const { return live_; }
  /// In the order of their steps.
  std::span<const NodeId> stored() const { return stored_; }

  int step_of(NodeId id) const { return steps_[id]; }
  /// Stored nodes may share a kernel if they have one batch, which is part of one step.
  int batch_of(NodeId id) const { return batches_[slot_of(id)]; }
  /// The place of an argument's or a stored node's array among those of a call.
  int slot_of(NodeId id) const { return slots_[id]; }
  size_t slots() const { return graph_.arguments().size() + stored_.size(); }

  /// Whether a kernel of that step takes the node as an input.
  bool is_source(NodeId id, int step) const;
  /// The operands that a kernel computes along with the node.
  std::span<const NodeId> computed_from(NodeId id) const;
  /// What a kernel writes for a stored node, and as which dtype: the node itself, or the terms of a reduction
  /// or a scan.
  NodeId value_of(NodeId stored) const;
  DType written_dtype(NodeId stored) const;
  /// Of a reduction or a scan, whose input is the value as computed.
  Arithmetic arithmetic_of(NodeId stored) const;

  /// Whether each element of the results follows from the same element of the arguments, in one step.
  bool is_elementwise() const { return is_elementwise_; }
  bool can_fault() const { return can_fault_; }
  bool has_loops() const { return has_loops_; }
  /// The first that needs float64 on the device.
  std::optional<NodeId> float64_node() const { return float64_node_; }
  bool has_float32_arithmetic() const { return has_float32_arithmetic_; }
  /// A guess at the time on one core, for `auto`.
  double element_ns() const { return element_ns_; }

  const std::optional<RowStructure>& rows() const { return rows_; }
  /// The same graph and results, for calls that stay in a core's cache.
  const FusedProgram& for_cache() const;
  bool are_calls_cached() const { return are_calls_cached_; }

  const FusedKernel& kernel(std::span<const NodeId> nodes, Closing closing = Closing::stores) const;

 private:
  void find_live();
  /// Returns those that are read back from memory by every user.
  std::vector<bool> find_stored(const std::vector<bool>& is_computed) const;
  /// Stores more, where one kernel could not take all the arguments. Returns what each node then needs.
  std::vector<Footprint> store_wide_nodes(const std::vector<bool>& is_computed,
                                          std::vector<bool>& is_read_back) const;
  void assign_batches(const std::vector<Footprint>& footprints);
  void assign_steps(const std::vector<bool>& is_read_back);
  void store_costly_totals(const std::vector<bool>& is_computed, std::vector<bool>& is_read_back) const;
  bool store_repeated(std::vector<bool>& is_read_back) const;
  void describe(const std::vector<bool>& is_computed);

  Graph graph_;
  bool are_calls_cached_;
  std::vector<NodeId> results_;
  std::vector<NodeId> written_;
  std::vector<NodeId> live_;
  std::vector<NodeId> stored_;
  std::vector<int> steps_;
  std::vector<int> slots_;
  std::vector<int> batches_;
  bool is_elementwise_ = true;
  bool can_fault_ = false;
  bool has_loops_ = false;
  bool has_float32_arithmetic_ = false;
  std::optional<NodeId> float64_node_;
  double element_ns_ = 0;
  std::optional<RowStructure> rows_;
  mutable GrowingList<std::unique_ptr<FusedProgram>> cached_;
  mutable GrowingList<FusedKernel> kernels_;
};

}  // namespace isokern::detail
