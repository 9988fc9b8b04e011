#include "ops/fuse/row_structure.hpp"

#include <algorithm>
#include <bit>

#include "ops/fuse/tuning.hpp"

namespace isokern::detail {
namespace {

using Role = RowStructure::Role;

/// Broadcasting puts leading axes back.
bool lacks_only_leading_axes(const Role& role) { return std::has_single_bit(role.dropped + 1); }

/// The axis of the terms that is the value's `axis`; their rank, for the one past its last.
int axis_of_terms(const Role& role, int64_t axis) {
  int found = std::countr_one(role.dropped);
  for (; axis > 0; --axis) found += 1 + std::countr_one(role.dropped >> (found + 1));
  return found;
}

class RowAnalysis {
 public:
  RowAnalysis(const Graph& graph, RowStructure& rows) : graph_(graph), rows_(rows) {}

  /// False if the node spoils the structure.
  bool take(NodeId id) {
    const Node& node = graph_[id];
    if (node.is_on_host) return true;
    if (node.kind == NodeKind::reduce) return take_reduction(id);
    if (node.kind == NodeKind::argument) return ++inputs_ <= tuning::fuse::kMostRowInputs;
    if (node.kind <= NodeKind::bit_cast) return take_elementwise(id);
    const Node& operand = graph_[node.operands[0]];
    if (node.is_view() && rows_.roles[node.operands[0]].follows_reduction) return take_view_of_totals(id);
    rows_.has_plain_arguments = false;
    const bool is_input =
        node.kind == NodeKind::arange ||
        (node.is_view() && (operand.kind == NodeKind::argument ||
                            (operand.kind >= NodeKind::arange && operand.kind <= NodeKind::pick)));
    return is_input && ++inputs_ <= tuning::fuse::kMostRowInputs;
  }

 private:
  uint64_t reduced() const {
    uint64_t mask = 0;
    for (const int64_t axis : rows_.axes) mask |= uint64_t{1} << axis;
    return mask;
  }

  bool take_reduction(NodeId id) {
    const Node& node = graph_[id];
    const int rank = graph_[node.operands[0]].rank;
    if (rows_.reductions.empty()) {
      rows_.axes = node.axes;
      rows_.rank = rank;
    }
    rows_.reductions.push_back(id);
    rows_.roles[id] = {true, true, node.keepdims ? 0 : reduced()};
    const bool folds = node.op == Op::sum || node.op == Op::min || node.op == Op::max;
    return folds && !node.exact && node.axes == rows_.axes && rank == rows_.rank &&
           rows_.roles[node.operands[0]].dropped == 0;
  }

  bool take_elementwise(NodeId id) {
    const Node& node = graph_[id];
    Role role{.is_per_row = true};
    bool are_aligned = true;
    bool are_alike = true;
    for (const NodeId operand : node.operands) {
      const Role& given = rows_.roles[operand];
      if (!given.follows_reduction) {
        role.is_per_row = role.is_per_row && graph_[operand].rank == 0;
        continue;
      }
      are_aligned = are_aligned && lacks_only_leading_axes(given);
      are_alike = are_alike && (!role.follows_reduction || role.dropped == given.dropped);
      role = {true, role.is_per_row && given.is_per_row, given.dropped};
    }
    if (!role.follows_reduction) return true;
    if (node.rank > rows_.rank) return false;
    if (are_aligned) role.dropped = (uint64_t{1} << (rows_.rank - node.rank)) - 1;
    rows_.roles[id] = role;
    return are_aligned || (are_alike && role.is_per_row);
  }

  bool take_view_of_totals(NodeId id) {
    const Node& node = graph_[id];
    Role& role = rows_.roles[id] = rows_.roles[node.operands[0]];
    if (!role.is_per_row || (node.kind != NodeKind::pick && node.kind != NodeKind::expand_dims)) return false;
    // A new axis stands for the dropped one just before the axis that follows it.
    const int axis = axis_of_terms(role, node.number) - (node.kind == NodeKind::expand_dims ? 1 : 0);
    if (axis < 0) return false;
    const uint64_t bit = uint64_t{1} << axis;
    role.dropped ^= bit;
    return (reduced() & bit) != 0 && ((role.dropped & bit) != 0) == (node.kind == NodeKind::pick);
  }

  const Graph& graph_;
  RowStructure& rows_;
  int inputs_ = 0;
};

}  // namespace

std::optional<RowStructure> RowStructure::of(const Graph& graph, std::span<const NodeId> live,
                                             std::span<const NodeId> results) {
  const auto on_host =
      static_cast<size_t>(std::ranges::count_if(live, [&](NodeId id) { return graph[id].is_on_host; }));
  if (std::max(on_host, live.size() - on_host) > tuning::fuse::kMostRowNodes ||
      results.size() > tuning::fuse::kMostRowInputs)
    return {};
  RowStructure rows;
  rows.roles.resize(graph.size());
  RowAnalysis analysis(graph, rows);
  if (!std::ranges::all_of(live, [&](NodeId id) { return analysis.take(id); })) return {};
  const auto has_totals = [&](NodeId id) { return rows.roles[id].follows_reduction; };
  return std::ranges::any_of(results, has_totals) ? std::optional(std::move(rows)) : std::nullopt;
}

}  // namespace isokern::detail
