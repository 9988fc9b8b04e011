#include "ops/graph/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "backends/cpu/float_mode.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

std::string Graph::after_place(int place, std::string_view message) const {
  return places_[place].empty() ? std::string(message) : fmt::format("{}: {}", places_[place], message);
}

void Graph::set_place(std::string_view place) {
  if (places_.back() != place) places_.emplace_back(place);
}

std::string Graph::blame(NodeId id, std::string_view message) const {
  return after_place(nodes_[id].place, message);
}

void Graph::refuse(std::string_view message) const {
  throw InvalidArgument(after_place(static_cast<int>(places_.size()) - 1, message));
}

void Graph::at_place(FunctionRef<void()> work) const {
  try {
    work();
  } catch (const InvalidArgument& error) {
    refuse(error.what());
  }
}

void Graph::expect_visible(NodeId id) const {
  if (id < 0 || id >= size()) refuse("a traced value belongs to another function");
  const size_t depth = std::bit_width(nodes_[id].loops);
  if (depth > open_loops_.size() || (depth > 0 && id < open_loops_[depth - 1]))
    refuse("a value from inside a loop is used after it; return it from the loop's body");
}

NodeId Graph::add(Node node, std::optional<int> rank) {
  if (size() == kMostNodes) {
    refuse(fmt::format(
        "a fused function may have at most {} operations; repeat steps with fori_loop, or split it",
        kMostNodes));
  }
  const auto expect_real = [&](DType dtype) {
    if (is_complex(dtype)) at_place([&] { refuse_dtype(dtype); });
  };
  if (node.kind != NodeKind::from_parts && (node.kind != NodeKind::argument || node.is_on_host))
    expect_real(node.dtype());
  for (const NodeId operand : node.operands) {
    expect_visible(operand);
    if (node.kind != NodeKind::parts && node.kind != NodeKind::extent) expect_real(nodes_[operand].dtype());
    node.rank = std::max(node.rank, nodes_[operand].rank);
    node.loops |= nodes_[operand].loops;
  }
  node.rank = rank.value_or(node.rank);
  if (node.rank > Array::kMaxRank) refuse(fmt::format("an array has at most {} axes", Array::kMaxRank));
  node.place = static_cast<int>(places_.size()) - 1;

  if (node.kind >= NodeKind::apply && node.kind <= NodeKind::checked) {
    node.is_on_host = std::ranges::all_of(node.operands, [&](NodeId id) { return nodes_[id].is_on_host; });
    if (std::ranges::all_of(node.operands, [&](NodeId id) { return is_constant(id); })) {
      std::array<uint64_t, Function::kMostOperands> bits{};
      std::ranges::transform(node.operands, bits.begin(), [&](NodeId id) { return nodes_[id].number; });
      const StandardFloatMode float_mode;
      return constant({node.type, evaluate(node, bits.data())});
    }
  }
  if (node.is_on_host || node.is_view() || node.kind == NodeKind::parts) {
    const auto [entry, is_new] = known_.try_emplace(
        {node.kind, node.dtype(), node.type.is_weak, node.operands, node.number, node.axes, node.function},
        size());
    if (!is_new) return entry->second;
  }
  nodes_.push_back(std::move(node));
  return size() - 1;
}

NodeId Graph::argument(const Signature& signature) {
  arguments_.push_back(signature);
  return add({.kind = NodeKind::argument,
              .type = signature.type,
              .number = std::ssize(arguments_) - 1,
              .is_on_host = !signature.is_array},
             signature.rank);
}

NodeId Graph::constant(const Number& number) {
  return add({.type = number.type, .number = static_cast<int64_t>(number.bits), .is_on_host = true});
}

NodeId Graph::copy(NodeId value) {
  expect_visible(value);
  if (is_complex(nodes_[value].dtype())) return from_parts(parts(value));
  // Not by add(), which would leave a number on the host.
  const Node& from = nodes_[value];
  nodes_.push_back({.kind = NodeKind::cast,
                    .type = from.type,
                    .operands = {value},
                    .rank = from.rank,
                    .place = from.place});
  return size() - 1;
}

}  // namespace isokern::detail
