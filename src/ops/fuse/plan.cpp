#include "ops/fuse/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backends/cpu/float_mode.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/plans.hpp"

namespace isokern::detail {
namespace {

const Shape& no_axes() {
  static const auto& shape = *new Shape();
  return shape;
}

}  // namespace

Signature signature_of(const Argument& argument) {
  if (argument.array == nullptr) return {argument.number.type};
  return {{argument.array->dtype()}, static_cast<int8_t>(argument.array->rank()), true};
}

std::string out_of_range(int64_t index, int64_t axis, int64_t extent) {
  return fmt::format("the index {} is out of range for axis {}, which has {} {}", index, axis, extent,
                     extent == 1 ? "item" : "items");
}

FusedPlan::FusedPlan(const FusedProgram& program, std::span<const Argument> arguments)
    : program_(program), arguments_(arguments), values_(program.graph().size()) {
  const Graph& graph = program.graph();
  if (!std::ranges::equal(arguments, graph.arguments(), {}, signature_of))
    graph.refuse("an array that the function uses has changed its dtype or rank; pass it as an argument");
  const StandardFloatMode float_mode;
  for (const NodeId id : program.live()) {
    try {
      values_[id] = value_of(graph[id]);
    } catch (const InvalidArgument& error) {
      // Its message has the line.
      if (graph[id].kind == NodeKind::checked) throw;
      throw InvalidArgument(graph.blame(id, error.what()));
    }
  }
}

FusedPlan::FusedPlan(const FusedPlan& whole, std::span<const Argument> rows)
    : program_(whole.program_.for_cache()), arguments_(rows), values_(whole.values_) {
  for (const NodeId id : program_.live()) {
    if (!program_.graph()[id].is_on_host) values_[id] = value_of(program_.graph()[id]);
  }
}

Device FusedPlan::home() const {
  for (const Argument& argument : arguments_) {
    if (argument.array != nullptr && argument.array->device().is_gpu()) return argument.array->device();
  }
  return {};
}

FusedPlan::Value FusedPlan::value_of(const Node& node) {
  if (node.kind == NodeKind::constant) return {static_cast<uint64_t>(node.number), &no_axes()};
  if (node.kind == NodeKind::argument) {
    const Argument& argument = arguments_[node.number];
    return {argument.number.bits, node.is_on_host ? &no_axes() : &argument.array->shape()};
  }
  const Shape& first = shape_of(node.operands[0]);
  if (node.kind == NodeKind::extent) return {static_cast<uint64_t>(first[node.number]), &no_axes()};
  if (node.is_on_host) {
    std::array<uint64_t, Function::kMostOperands> bits{};
    std::ranges::transform(node.operands, bits.begin(), [&](NodeId operand) { return bits_of(operand); });
    return {program_.graph().evaluate(node, bits.data()), &no_axes()};
  }
  Shape shape;
  switch (node.kind) {
    case NodeKind::arange: shape = {std::max<int64_t>(integer_of(node.operands[0]), 0)}; break;
    case NodeKind::expand_dims:
      shape = first;
      shape.insert(shape.begin() + node.number, 1);
      break;
    case NodeKind::transpose:
      for (const int64_t axis : node.axes) shape.push_back(first[axis]);
      break;
    case NodeKind::slice:
    case NodeKind::pick: return sliced(node);
    case NodeKind::parts:
      shape = first;
      shape.push_back(2);
      break;
    case NodeKind::from_parts: shape = Shape(first.begin(), first.end() - 1); break;
    case NodeKind::reshape: shape = reshaped(node); break;
    case NodeKind::gather: return {0, &shape_of(node.operands[1])};
    case NodeKind::reduce:
      shape = ReducePlan({first, DType::int32}, node.is_zero_if_empty ? Op::sum : node.op,
                         {.axis = Axes(node.axes), .keepdims = node.keepdims})
                  .result.shape;
      break;
    default: return {0, broadcast(node)};
  }
  checked_size(shape, DType::uint8);
  return {0, kept(std::move(shape))};
}

const Shape* FusedPlan::broadcast(const Node& node) {
  const Shape* common = &no_axes();
  for (const NodeId operand : node.operands) {
    const Shape* shape = values_[operand].shape;
    if (shape == common || shape->empty() || *shape == *common) continue;
    if (!common->empty()) {
      shape = kept(broadcast_shapes(*common, *shape));
      checked_size(*shape, DType::uint8);
    }
    common = shape;
  }
  return common;
}

FusedPlan::Value FusedPlan::sliced(const Node& node) {
  Shape shape = shape_of(node.operands[0]);
  const int64_t extent = shape[node.number];
  const auto from_front = [&](int operand) {
    const int64_t index = integer_of(node.operands[operand]);
    return index < 0 ? index + extent : index;
  };
  int64_t begin = from_front(1);
  if (node.kind == NodeKind::pick) {
    if (begin < 0 || begin >= extent)
      throw InvalidArgument(out_of_range(integer_of(node.operands[1]), node.number, extent));
    shape.erase(shape.begin() + node.number);
  } else {
    const int64_t step = integer_of(node.operands[3]);
    const int64_t lowest = step > 0 ? 0 : -1;
    begin = std::clamp(begin, lowest, lowest + extent);
    const int64_t end = std::clamp(from_front(2), lowest, lowest + extent);
    const int64_t span = step > 0 ? end - begin : begin - end;
    shape[node.number] = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
  }
  return {static_cast<uint64_t>(begin), kept(std::move(shape))};
}

Shape FusedPlan::reshaped(const Node& node) const {
  const int64_t size = checked_size(shape_of(node.operands[0]), DType::uint8);
  Shape asked;
  for (const NodeId extent : std::span(node.operands).subspan(1)) asked.push_back(integer_of(extent));
  Shape shape = asked;
  if (auto* const open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = size / std::max<int64_t>(checked_size(shape, DType::uint8), 1);
  }
  if (checked_size(shape, DType::uint8) != size)
    throw InvalidArgument(
        fmt::format("reshape: {} elements do not fill the shape {}", size, format_shape(asked)));
  return shape;
}

}  // namespace isokern::detail
