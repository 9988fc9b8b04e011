#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ops/graph/graph.hpp"

namespace isokern::detail {

Graph::Nodes Graph::while_loop(LoopTest test, LoopBody body, const Nodes& initial) {
  const auto depth = static_cast<int>(open_loops_.size());
  if (depth == kDeepestLoops) refuse(fmt::format("loops may be nested at most {} deep", kDeepestLoops));
  if (initial.empty()) refuse("a loop must carry a value");
  const auto bit = static_cast<uint8_t>(1 << depth);
  const std::string place = places_.back();
  std::vector<ValueType> types;
  for (const NodeId value : initial) types.push_back(nodes_[value].type);

  struct Close {
    Nodes& loops;
    ~Close() { loops.pop_back(); }
  };
  NodeId loop = 0;
  for (bool is_settled = false; !is_settled;) {
    Nodes carried;
    for (size_t k = 0; k < initial.size(); ++k)
      carried.push_back(converted(adapted(initial[k], types[k].dtype), types[k]));
    open_loops_.push_back(size());
    const Close close{open_loops_};
    for (NodeId& value : carried)
      value = add({.kind = NodeKind::carried, .type = nodes_[value].type, .operands = {value}, .loops = bit});
    Nodes operands{adapted(test(carried), DType::boolean)};
    const Nodes next = body(carried);
    set_place(place);
    if (next.size() != carried.size())
      refuse(fmt::format("the loop's body takes {} values and returns {}", carried.size(), next.size()));

    is_settled = true;
    for (size_t k = 0; k < next.size(); ++k) {
      const ValueType wanted = promoted(Nodes{carried[k], next[k]});
      if (!types[k].is_weak && wanted != types[k]) {
        refuse(fmt::format(
            "the loop's body turns {} into {}; convert its result or the initial value with astype",
            dtype_name(types[k].dtype), dtype_name(nodes_[next[k]].dtype())));
      }
      is_settled = is_settled && wanted == types[k];
      types[k] = wanted;
    }
    if (!is_settled) continue;
    operands.insert(operands.end(), carried.begin(), carried.end());
    for (size_t k = 0; k < next.size(); ++k) operands.push_back(adapted(next[k], types[k].dtype));
    loop = add({.kind = NodeKind::loop, .operands = std::move(operands), .number = depth});
    nodes_[loop].loops &= ~bit;
  }

  Nodes results;
  for (int64_t k = 0; k < std::ssize(types); ++k) {
    // Only a number can be plain.
    const ValueType type{types[k].dtype, types[k].is_weak && nodes_[loop].rank == 0};
    results.push_back(add({.kind = NodeKind::loop_result, .type = type, .operands = {loop}, .number = k}));
  }
  return results;
}

Graph::Nodes Graph::fori_loop(NodeId lower, NodeId upper, LoopBody body, const Nodes& initial) {
  const ValueType type = promoted(Nodes{lower, upper});
  if (is_float(type.dtype) || type.dtype == DType::boolean)
    refuse(fmt::format("the bounds of a loop must be integers, not {}", dtype_name(type.dtype)));
  upper = adapted(upper, type.dtype);
  Nodes values{converted(adapted(lower, type.dtype), type)};
  values.insert(values.end(), initial.begin(), initial.end());
  const auto turn = [&](const Nodes& carried) {
    Nodes next = body(carried);
    next.insert(next.begin(), apply("add", {carried[0], weak(1)}));
    return next;
  };
  values = while_loop([&](const Nodes& carried) { return apply("less", {carried[0], upper}); }, turn, values);
  nodes_[nodes_[values[0]].operands[0]].is_counted = true;
  values.erase(values.begin());
  return values;
}

}  // namespace isokern::detail
