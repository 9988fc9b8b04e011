#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "isokern/detail/function_ref.hpp"
#include "isokern/reduce.hpp"
#include "ops/graph/node.hpp"

namespace isokern::detail {

/// What a graph knows of an argument.
struct Signature {
  ValueType type;
  int8_t rank = 0;
  bool is_array = false;

  bool operator==(const Signature&) const = default;
};

/// A traced function: typed nodes with ranks but no sizes. Both front ends build it through these methods,
/// which have NumPy's rules, and whose errors name the user's line.
class Graph {
 public:
  static constexpr int kMostNodes = 20'000;
  static constexpr int kDeepestLoops = 8;

  using Nodes = std::vector<NodeId>;
  using LoopTest = FunctionRef<NodeId(const Nodes&)>;
  using LoopBody = FunctionRef<Nodes(const Nodes&)>;

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  std::span<const Signature> arguments() const { return arguments_; }

  /// The user's line, as "file:line", of the nodes that come next.
  void set_place(std::string_view place);
  /// The message, after the line of that node.
  std::string blame(NodeId id, std::string_view message) const;
  [[noreturn]] void refuse(std::string_view message) const;
  /// Throws unless the node may be used here. One that a finished loop has carried may not.
  void expect_visible(NodeId id) const;

  NodeId argument(const Signature& signature);
  NodeId constant(const Number& number);
  template <class T>
  NodeId weak(T value) {
    return constant(Number::weak(value));
  }
  /// The same elements in memory of their own.
  NodeId copy(NodeId value);

  // elementwise.cpp
  NodeId apply(std::string_view name, Nodes operands);
  ValueType promoted(std::span<const NodeId> values) const;
  /// The number `value`, unless the call finds the condition false. All three are on the host.
  NodeId checked(NodeId value, NodeId condition, NodeId shown, std::string complaint);
  NodeId cast(NodeId value, DType dtype);
  /// The same values, which like plain numbers widen nothing.
  NodeId weakened(NodeId value) { return converted(value, {nodes_[value].dtype(), true}); }
  NodeId bit_cast(NodeId value, DType dtype);
  /// Of a node that applies, casts or checks numbers on the host. `bits` has those of its operands.
  uint64_t evaluate(const Node& node, const uint64_t* bits) const;

  // arrays.cpp. Bounds, counts and extents are integers on the host.
  int axis_of(std::string_view operation, int64_t axis, int rank) const;
  NodeId extent(NodeId array, int64_t axis);
  NodeId element_count(NodeId array);
  NodeId arange(NodeId count);
  /// Whether the node's elements are their places in C order, so that it needs no memory.
  bool counts(NodeId id) const;
  NodeId expand_dims(NodeId array, int64_t axis);
  NodeId transpose(NodeId array, const Shape& axes);
  NodeId slice(NodeId array, int64_t axis, NodeId begin, NodeId end, int64_t step);
  NodeId pick(NodeId array, int64_t axis, NodeId index);
  NodeId parts(NodeId array);
  NodeId from_parts(NodeId array);
  NodeId reshape(NodeId array, const Nodes& extents);
  /// With an index for each axis. Unless it `clamps` them, one out of range makes the call throw.
  NodeId gather(NodeId table, const Nodes& indices, bool clamps);
  NodeId reduce(NodeId array, Op op, const ReduceOptions& options);
  /// The maximum, or 0 where there is no element.
  NodeId maximum_or_zero(NodeId array, const ReduceOptions& options);
  NodeId scan(NodeId array, const ScanOptions& options, std::optional<NodeId> initial);

  // loops.cpp. The functions may be called again, until the types of plain numbers are settled.
  Nodes while_loop(LoopTest test, LoopBody body, const Nodes& initial);
  /// The body gets the counter before the carried values.
  Nodes fori_loop(NodeId lower, NodeId upper, LoopBody body, const Nodes& initial);

 private:
  /// Fills in what follows from the operands. Unless a rank is given, they broadcast.
  NodeId add(Node node, std::optional<int> rank = {});
  std::string after_place(int place, std::string_view message) const;
  /// Runs `work`, and puts the present line before its error.
  void at_place(FunctionRef<void()> work) const;

  NodeId converted(NodeId value, ValueType type);
  /// As converted(), but a plain integer must fit.
  NodeId adapted(NodeId value, DType dtype);
  bool is_constant(NodeId id) const { return nodes_[id].kind == NodeKind::constant; }
  double constant_value(NodeId id) const;
  bool may_not_fit(NodeId value, DType dtype) const;
  NodeId applied(const Function& function, Nodes operands, ValueType common);
  NodeId unwrapped(NodeId value, std::string_view function, Nodes operands);
  NodeId compared(const Function& function, NodeId a, NodeId b);
  NodeId power(NodeId base, NodeId exponent, ValueType common);

  NodeId host_integer(NodeId value, std::string_view role);
  NodeId gather_index(NodeId index);
  void expect_whole_array(NodeId array, std::string_view use) const;

  std::vector<Node> nodes_;
  std::vector<Signature> arguments_;
  std::vector<std::string> places_{""};
  /// Views and numbers on the host, each of which would otherwise be one more argument of a kernel.
  std::map<std::tuple<NodeKind, DType, bool, Nodes, int64_t, std::vector<int64_t>, const Function*>, NodeId>
      known_;
  /// The first node of each loop that is being traced.
  Nodes open_loops_;
};

}  // namespace isokern::detail
