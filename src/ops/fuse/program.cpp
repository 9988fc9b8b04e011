#include "ops/fuse/program.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ops/fuse/tuning.hpp"

namespace isokern::detail {
namespace {

// Of a kernel's arguments. The rest is for its outputs, and for nodes that are stored after the count.
constexpr double kShareOfNode = 0.67;
constexpr double kShareOfBatch = 0.84;

bool combines(const Node& node) { return node.kind == NodeKind::reduce || node.kind == NodeKind::scan; }

/// Whether a kernel takes it as it is, without its being stored.
bool is_given(const Node& node) {
  return node.kind == NodeKind::argument || node.kind == NodeKind::arange || node.kind == NodeKind::reshape ||
         node.kind == NodeKind::parts;
}

bool is_costly(const Node& node) {
  return node.kind == NodeKind::apply &&
         (node.function->domain == math::Domain::reals || node.function->domain == math::Domain::draws);
}

/// Whether it takes its first operand as an array in memory.
bool reads_whole(const Node& node) { return node.kind == NodeKind::gather || node.kind == NodeKind::reshape; }

/// Whether it reads other elements of its operand than its own.
bool rearranges(const Node& node) { return node.is_view() && node.kind != NodeKind::expand_dims; }

}  // namespace

FusedProgram::FusedProgram(Graph graph, const Graph::Nodes& results, bool are_cached)
    : graph_(std::move(graph)), are_calls_cached_(are_cached) {
  for (NodeId id : results) {
    graph_.expect_visible(id);
    if (graph_[id].is_on_host || is_given(graph_[id]) || std::ranges::count(results_, id) > 0)
      id = graph_.copy(id);
    results_.push_back(id);
    written_.push_back(graph_[id].kind == NodeKind::from_parts ? graph_[id].operands[0] : id);
  }
  find_live();

  std::vector<bool> is_computed(graph_.size());
  for (const NodeId id : written_) is_computed[id] = true;
  for (NodeId id = graph_.size() - 1; id >= 0; --id) {
    if (!is_computed[id] || graph_[id].is_on_host) continue;
    for (const NodeId operand : graph_[id].operands) is_computed[operand] = true;
  }
  std::vector<bool> is_read_back = find_stored(is_computed);
  store_costly_totals(is_computed, is_read_back);
  const std::vector<Footprint> footprints = store_wide_nodes(is_computed, is_read_back);
  assign_steps(is_read_back);
  if (store_repeated(is_read_back)) assign_steps(is_read_back);

  slots_.resize(graph_.size());
  for (const NodeId id : live_) {
    if (graph_[id].kind == NodeKind::argument) slots_[id] = static_cast<int>(graph_[id].number);
    if (steps_[id] != kNotStored) stored_.push_back(id);
  }
  std::ranges::stable_sort(stored_, {}, [&](NodeId id) { return steps_[id]; });
  for (auto slot = static_cast<int>(graph_.arguments().size()); const NodeId id : stored_)
    slots_[id] = slot++;
  assign_batches(footprints);
  describe(is_computed);
  rows_ = RowStructure::of(graph_, live_, written_);
}

void FusedProgram::find_live() {
  std::vector<bool> is_live(graph_.size());
  for (const NodeId id : results_) is_live[id] = true;
  for (NodeId id = graph_.size() - 1; id >= 0; --id) {
    if (!is_live[id]) continue;
    live_.push_back(id);
    for (const NodeId operand : graph_[id].operands) is_live[operand] = true;
  }
  std::ranges::reverse(live_);
}

std::vector<bool> FusedProgram::find_stored(const std::vector<bool>& is_computed) const {
  std::vector<bool> is_read_back(graph_.size());
  // A stencil of a stencil would compute each element as often as the product of their sizes.
  std::vector<bool> has_rearranged(graph_.size());
  for (const NodeId id : live_) {
    const Node& node = graph_[id];
    if (!is_computed[id] || node.is_on_host || node.operands.empty() || graph_.counts(id)) continue;
    const NodeId first = node.operands[0];
    if (reads_whole(node) && !is_given(graph_[first])) is_read_back[first] = true;
    if (rearranges(node) && has_rearranged[first] && !graph_[first].is_view()) is_read_back[first] = true;
    if (combines(node)) is_read_back[id] = true;
    // A product has no engine that takes its terms in pieces.
    if (node.kind == NodeKind::reduce && node.op == Op::prod && !is_given(graph_[first]))
      is_read_back[first] = true;
    const auto passes_on = [&](NodeId operand) { return has_rearranged[operand] && !is_read_back[operand]; };
    has_rearranged[id] = rearranges(node) || std::ranges::any_of(computed_from(id), passes_on);
  }
  return is_read_back;
}

std::vector<Footprint> FusedProgram::store_wide_nodes(const std::vector<bool>& is_computed,
                                                      std::vector<bool>& is_read_back) const {
  std::vector<Footprint> footprints(graph_.size());
  const auto as_operand = [&](NodeId id) { return is_read_back[id] ? Footprint::array(id) : footprints[id]; };
  const auto footprint_of = [&](NodeId id) {
    const Node& node = graph_[id];
    if (node.is_on_host) return node.kind == NodeKind::constant ? Footprint() : Footprint::number(id);
    if (is_given(node)) return Footprint::array(id);
    if (node.is_view()) return as_operand(node.operands[0]).through(id);
    Footprint all =
        node.kind == NodeKind::gather ? Footprint::array(node.operands[0]).through(0) : Footprint();
    for (const NodeId operand : combines(node) ? std::span(node.operands) : computed_from(id))
      all.add(as_operand(operand));
    return all;
  };
  const auto saving = [&](NodeId id) {
    const Node& node = graph_[id];
    const bool can_store =
        node.loops == 0 && !node.is_on_host && !is_given(node) && node.kind != NodeKind::loop;
    return can_store && !is_read_back[id] ? footprints[id].share() : 0;
  };
  for (const NodeId id : live_) {
    while (is_computed[id] && (footprints[id] = footprint_of(id)).share() > kShareOfNode) {
      const NodeId widest = *std::ranges::max_element(graph_[id].operands, {}, saving);
      if (saving(widest) == 0) break;
      is_read_back[widest] = true;
    }
  }
  return footprints;
}

void FusedProgram::assign_batches(const std::vector<Footprint>& footprints) {
  batches_.resize(slots());
  Footprint together;
  for (int batch = 0, step = 0; const NodeId id : stored_) {
    Footprint own = Footprint::array(id);
    own.add(footprints[id]);
    together.add(own);
    if (together.share() > kShareOfBatch || steps_[id] != step) {
      together = own;
      step = steps_[id];
      ++batch;
    }
    batches_[slot_of(id)] = batch;
  }
}

void FusedProgram::assign_steps(const std::vector<bool>& is_read_back) {
  steps_.assign(graph_.size(), kNotStored);
  for (const NodeId id : written_) steps_[id] = 0;
  // The first step that can compute or read the node.
  std::vector<int> ready(graph_.size());
  for (const NodeId id : live_) {
    if (graph_[id].is_on_host) continue;
    for (const NodeId operand : graph_[id].operands) ready[id] = std::max(ready[id], ready[operand]);
    if (steps_[id] == kNotStored && !is_read_back[id]) continue;
    steps_[id] = graph_[id].kind == NodeKind::reduce ? ready[id] | 1 : (ready[id] + 1) & ~1;
    if (is_read_back[id]) ready[id] = steps_[id] + 1;
  }
}

// A kernel would work out a row's logarithm of a sum again for each element of the row.
void FusedProgram::store_costly_totals(const std::vector<bool>& is_computed,
                                       std::vector<bool>& is_read_back) const {
  enum Kind : uint8_t { number, total, costly_total, elements };
  std::vector<Kind> kinds(graph_.size());
  for (const NodeId id : live_) {
    const Node& node = graph_[id];
    if (node.is_on_host || !is_computed[id]) continue;
    Kind& kind = kinds[id] =
        is_given(node) || node.loops != 0 || node.kind > NodeKind::pick ? elements : number;
    for (const NodeId operand : node.operands) kind = std::max(kind, kinds[operand]);
    const bool divides = node.kind == NodeKind::apply && node.function->domain == math::Domain::quotients;
    if (kind == total && (is_costly(node) || divides)) kind = costly_total;
    if (node.kind == NodeKind::reduce) kind = total;
    for (const NodeId operand : node.operands) {
      if (kind == elements && kinds[operand] == costly_total) is_read_back[operand] = true;
    }
  }
}

bool FusedProgram::store_repeated(std::vector<bool>& is_read_back) const {
  std::vector<int> first(graph_.size(), INT32_MAX);
  std::vector<int> last(graph_.size(), kNotStored);
  bool has_changed = false;
  for (auto id = live_.rbegin(); id != live_.rend(); ++id) {
    const Node& node = graph_[*id];
    if (steps_[*id] != kNotStored) first[*id] = last[*id] = steps_[*id];
    const bool is_dear = node.kind == NodeKind::loop_result || (are_calls_cached_ && is_costly(node));
    if (is_dear && node.loops == 0 && !node.is_on_host && first[*id] < last[*id]) {
      is_read_back[*id] = has_changed = true;
      last[*id] = first[*id];
    }
    if (node.is_on_host) continue;
    for (const NodeId operand : node.operands) {
      first[operand] = std::min(first[operand], first[*id]);
      last[operand] = std::max(last[operand], last[*id]);
    }
  }
  return has_changed;
}

void FusedProgram::describe(const std::vector<bool>& is_computed) {
  for (const NodeId id : live_) {
    const Node& node = graph_[id];
    if (!is_computed[id] || node.is_on_host) continue;
    if (node.kind >= NodeKind::arange && node.kind <= NodeKind::scan) is_elementwise_ = false;
    if (node.kind == NodeKind::bounded) can_fault_ = true;
    if (node.kind == NodeKind::loop) has_loops_ = true;
    if (node.kind != NodeKind::apply && node.kind != NodeKind::cast && !combines(node)) continue;
    const DType from = graph_[combines(node) ? node.operands[0] : node.operands.back()].dtype();
    const bool only_moves =
        node.kind == NodeKind::cast
            ? from == node.dtype() || node.dtype() == DType::boolean || from == DType::boolean
            : node.function != nullptr && node.function->domain == math::Domain::choice;
    if (only_moves) continue;
    if (!float64_node_ && (from == DType::float64 || node.dtype() == DType::float64)) float64_node_ = id;
    if (node.kind != NodeKind::apply) continue;
    if (from == DType::float32 || node.dtype() == DType::float32) has_float32_arithmetic_ = true;
    element_ns_ += (is_costly(node) ? tuning::fuse::kFunctionNs : tuning::fuse::kOperatorNs) *
                   static_cast<double>(itemsize(from)) / 4 *
                   std::pow(tuning::fuse::kTurnsOfLoop, std::bit_width(node.loops));
  }
}

bool FusedProgram::is_source(NodeId id, int step) const {
  if (is_given(graph_[id])) return !graph_[id].is_on_host;
  return steps_[id] != kNotStored && steps_[id] < step;
}

std::span<const NodeId> FusedProgram::computed_from(NodeId id) const {
  const Node& node = graph_[id];
  const std::span<const NodeId> operands = node.operands;
  if (node.is_view()) return operands.first(1);
  if (node.kind == NodeKind::gather) return operands.last(1);
  return combines(node) || is_given(node) ? operands.first(0) : operands;
}

NodeId FusedProgram::value_of(NodeId stored) const {
  return combines(graph_[stored]) ? graph_[stored].operands[0] : stored;
}

Arithmetic FusedProgram::arithmetic_of(NodeId stored) const {
  const Node& node = graph_[stored];
  return Arithmetic::of(op_name(node.op), node.op, graph_[node.operands[0]].dtype(),
                        accumulates(node.op) ? std::optional(node.dtype()) : std::nullopt);
}

// A scan of its own dtype runs in place, and a kernel folds in the working dtype.
DType FusedProgram::written_dtype(NodeId stored) const {
  const Node& node = graph_[stored];
  if (!combines(node)) return node.dtype();
  const Arithmetic arithmetic = arithmetic_of(stored);
  const bool converts = node.kind == NodeKind::scan ? arithmetic.working == node.dtype() : !node.exact;
  return converts ? arithmetic.working : arithmetic.input;
}

const FusedProgram& FusedProgram::for_cache() const {
  return *cached_.find_or_add([](const auto&) { return true; },
                              [&] { return std::make_unique<FusedProgram>(graph_, results_, true); });
}

const FusedKernel& FusedProgram::kernel(std::span<const NodeId> nodes, Closing closing) const {
  return kernels_.find_or_add(
      [&](const FusedKernel& known) {
        return known.closing == closing && std::ranges::equal(known.stored, nodes);
      },
      [&] { return FusedKernel(*this, nodes, closing); });
}

}  // namespace isokern::detail
