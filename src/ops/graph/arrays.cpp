#include <fmt/format.h>

#include <utility>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "ops/arrays/plans.hpp"
#include "ops/graph/graph.hpp"

namespace isokern::detail {
namespace {

constexpr ValueType kPlainInteger{DType::int64, true};

/// Enough for a plan to check the options and tell the result's dtype and rank.
ArraySpec stand_in(const Node& node) { return {Shape(node.rank, 1), node.dtype()}; }

}  // namespace

int Graph::axis_of(std::string_view operation, int64_t axis, int rank) const {
  int resolved = 0;
  at_place([&] { resolved = resolve_axis(operation, axis, rank); });
  return resolved;
}

void Graph::expect_whole_array(NodeId array, std::string_view use) const {
  expect_visible(array);
  if (nodes_[array].loops != 0) {
    refuse(
        fmt::format("each element runs a loop by itself, so a value that changes in it cannot be {}; do that "
                    "before or after the loop, or write the loop outside the fused function",
                    use));
  }
}

NodeId Graph::gather_index(NodeId index) {
  const DType dtype = nodes_[index].dtype();
  if (dtype == DType::boolean)
    refuse("a mask would give a size that depends on the values; choose with where, or index outside");
  if (is_float(dtype)) refuse(fmt::format("an index must be an integer, not {}", dtype_name(dtype)));
  // Past int64, it must not wrap into range.
  if (dtype == DType::uint64) index = apply("minimum", {index, weak(INT64_MAX)});
  return converted(index, {DType::int64, nodes_[index].type.is_weak});
}

NodeId Graph::host_integer(NodeId value, std::string_view role) {
  expect_visible(value);
  const Node& node = nodes_[value];
  if (is_float(node.dtype()) || node.dtype() == DType::boolean)
    refuse(fmt::format("{} must be an integer, not {}", role, dtype_name(node.dtype())));
  if (!node.is_on_host) {
    refuse(
        fmt::format("{} must follow from sizes and plain numbers, not from an array's elements or a loop's "
                    "values; index with an array of integers instead",
                    role));
  }
  return gather_index(value);
}

NodeId Graph::extent(NodeId array, int64_t axis) {
  expect_whole_array(array, "asked for its size");
  return add({.kind = NodeKind::extent,
              .type = kPlainInteger,
              .operands = {array},
              .number = axis_of("shape", axis, nodes_[array].rank),
              .is_on_host = true},
             0);
}

NodeId Graph::element_count(NodeId array) {
  expect_whole_array(array, "asked for its size");
  NodeId count = weak(1);
  for (int axis = 0; axis < nodes_[array].rank; ++axis)
    count =
        axis == 0 ? extent(array, 0) : apply("multiply", {cast(count, DType::int64), extent(array, axis)});
  return converted(count, kPlainInteger);
}

NodeId Graph::arange(NodeId count) {
  return add({.kind = NodeKind::arange, .type = {DType::int64}, .operands = {host_integer(count, "a count")}},
             1);
}

bool Graph::counts(NodeId id) const {
  while (nodes_[id].kind == NodeKind::reshape) id = nodes_[id].operands[0];
  return nodes_[id].kind == NodeKind::arange;
}

NodeId Graph::expand_dims(NodeId array, int64_t axis) {
  expect_whole_array(array, "given a new axis");
  const int rank = nodes_[array].rank + 1;
  return add({.kind = NodeKind::expand_dims,
              .type = {nodes_[array].dtype()},
              .operands = {array},
              .number = axis_of("expand_dims", axis, rank)},
             rank);
}

NodeId Graph::transpose(NodeId array, const Shape& axes) {
  expect_whole_array(array, "transposed");
  const int rank = nodes_[array].rank;
  Shape order;
  at_place([&] { order = resolve_axes("transpose", axes, rank); });
  if (std::ssize(order) != rank)
    refuse(fmt::format("transpose: {} does not name all {} axes", format_shape(axes), rank));
  if (rank < 2) return array;
  return add({.kind = NodeKind::transpose, .type = nodes_[array].type, .operands = {array}, .axes = order});
}

NodeId Graph::slice(NodeId array, int64_t axis, NodeId begin, NodeId end, int64_t step) {
  expect_whole_array(array, "sliced");
  if (step == 0 || step == INT64_MIN) refuse(fmt::format("a slice cannot have the step {}", step));
  const int resolved = axis_of("slice", axis, nodes_[array].rank);
  Nodes operands{array, host_integer(begin, "a slice's bound"), host_integer(end, "a slice's bound"),
                 weak(step)};
  return add({.kind = NodeKind::slice,
              .type = nodes_[array].type,
              .operands = std::move(operands),
              .number = resolved});
}

NodeId Graph::pick(NodeId array, int64_t axis, NodeId index) {
  expect_whole_array(array, "indexed");
  const int rank = nodes_[array].rank;
  const int resolved = axis_of("index", axis, rank);
  index = host_integer(index, "an index");
  return add(
      {.kind = NodeKind::pick, .type = nodes_[array].type, .operands = {array, index}, .number = resolved},
      rank - 1);
}

NodeId Graph::parts(NodeId array) {
  expect_visible(array);
  const Node& node = nodes_[array];
  if (node.kind == NodeKind::from_parts) return node.operands[0];
  return add({.kind = NodeKind::parts, .type = {part_dtype(node.dtype())}, .operands = {array}},
             node.rank + 1);
}

NodeId Graph::from_parts(NodeId array) {
  expect_whole_array(array, "made complex");
  // The copy is what a kernel writes, even if the parts are another result's too.
  return add({.kind = NodeKind::from_parts,
              .type = {complex_dtype(nodes_[array].dtype())},
              .operands = {copy(array)}},
             nodes_[array].rank - 1);
}

NodeId Graph::reshape(NodeId array, const Nodes& extents) {
  expect_whole_array(array, "reshaped");
  Nodes operands{nodes_[array].is_on_host ? copy(array) : array};
  for (const NodeId extent : extents) operands.push_back(host_integer(extent, "an extent"));
  return add({.kind = NodeKind::reshape, .type = {nodes_[array].dtype()}, .operands = std::move(operands)},
             static_cast<int>(extents.size()));
}

NodeId Graph::gather(NodeId table, const Nodes& indices, bool clamps) {
  expect_whole_array(table, "indexed");
  const int rank = nodes_[table].rank;
  if (rank == 0 || std::ssize(indices) != rank)
    refuse(fmt::format("an array of {} axes cannot take {} indices", rank, indices.size()));
  const auto within = [&](NodeId index, NodeId size) {
    return apply("maximum", {apply("minimum", {index, apply("subtract", {size, weak(1)})}), weak(0)});
  };
  NodeId place = 0;
  for (int axis = 0; axis < rank; ++axis) {
    expect_visible(indices[axis]);
    NodeId index = gather_index(indices[axis]);
    const NodeId size = extent(table, axis);
    if (clamps) {
      const NodeId has_none =
          nodes_[index].loops == 0 ? apply("equal", {element_count(index), weak(0)}) : weak(false);
      index = within(index, checked(size, apply("logical_or", {size, has_none}), size,
                                    "no index can be brought within an axis of {} elements"));
    } else {
      index =
          add({.kind = NodeKind::bounded, .type = {DType::int64}, .operands = {index, size}, .number = axis});
    }
    place = axis == 0 ? index : apply("add", {apply("multiply", {place, size}), index});
  }
  // One axis may be empty while the others' indices are in range.
  if (rank > 1 && !clamps)
    place = apply("multiply", {place, apply("minimum", {element_count(table), weak(1)})});
  if (counts(table)) return cast(place, DType::int64);
  return add({.kind = NodeKind::gather, .type = {nodes_[table].dtype()}, .operands = {table, place}},
             nodes_[place].rank);
}

NodeId Graph::reduce(NodeId array, Op op, const ReduceOptions& options) {
  expect_whole_array(array, "reduced");
  if (op == Op::prod && (nodes_[array].is_on_host || counts(array))) array = copy(array);
  std::optional<ReducePlan> plan;
  at_place([&] { plan.emplace(stand_in(nodes_[array]), op, options); });
  return add({.kind = NodeKind::reduce,
              .type = {plan.value().result.dtype},
              .operands = {array},
              .axes = plan.value().axes,
              .op = op,
              .keepdims = options.keepdims,
              .exact = options.exact},
             plan.value().result.rank());
}

NodeId Graph::maximum_or_zero(NodeId array, const ReduceOptions& options) {
  const NodeId maximum = reduce(array, Op::max, options);
  nodes_[maximum].is_zero_if_empty = true;
  return maximum;
}

NodeId Graph::scan(NodeId array, const ScanOptions& options, std::optional<NodeId> initial) {
  expect_whole_array(array, "scanned");
  std::optional<ScanPlan> plan;
  at_place([&] { plan.emplace(stand_in(nodes_[array]), options); });
  Nodes operands{array};
  if (initial) {
    if (!nodes_[*initial].is_on_host) refuse("scan: the initial value must be a plain number");
    const DType given = nodes_[*initial].dtype();
    operands.push_back(
        cast(*initial, is_float(given) ? DType::float64 : (is_signed(given) ? DType::int64 : DType::uint64)));
  }
  return add({.kind = NodeKind::scan,
              .type = {plan.value().result.dtype},
              .operands = std::move(operands),
              .number = plan.value().axis,
              .op = options.op,
              .exclusive = options.exclusive});
}

}  // namespace isokern::detail
