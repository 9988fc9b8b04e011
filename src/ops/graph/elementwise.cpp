#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "backends/cpu/float_mode.hpp"
#include "core/integer_range.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/graph/casts.hpp"
#include "ops/graph/graph.hpp"

namespace isokern::detail {
namespace {

using math::Domain;

/// Booleans, then integers, then floats.
int kind_order(DType dtype) { return dtype == DType::boolean ? 0 : (is_float(dtype) ? 2 : 1); }

ValueType promoted_pair(ValueType a, ValueType b) {
  if (!a.is_weak && !b.is_weak) return {result_type(a.dtype, b.dtype)};
  if (a.is_weak && !b.is_weak) std::swap(a, b);
  const int order = kind_order(a.dtype) - kind_order(b.dtype);
  if (!a.is_weak) return {order >= 0 ? a.dtype : b.dtype};
  return {order == 0 ? std::max(a.dtype, b.dtype) : (order > 0 ? a.dtype : b.dtype), true};
}

/// The dtype that a function's operands take. As in Python, plain booleans count as integers.
DType common_dtype(Domain domain, ValueType promoted) {
  const DType dtype = promoted.dtype;
  const bool is_bool = dtype == DType::boolean;
  switch (domain) {
    case Domain::reals:
      return is_bool && promoted.is_weak ? DType::float64
                                         : result_type(dtype, is_float(dtype) ? dtype : DType::float16);
    case Domain::quotients: return is_float(dtype) ? dtype : DType::float64;
    case Domain::numbers: return is_bool && promoted.is_weak ? DType::int64 : dtype;
    case Domain::arithmetic:
    case Domain::integers: return is_bool ? (promoted.is_weak ? DType::int64 : DType::int8) : dtype;
    case Domain::logic: return DType::boolean;
    case Domain::draws: return DType::uint64;
    default: return dtype;
  }
}

DType working_dtype(const Function& function, DType common) {
  if (is_half(common)) return DType::float32;
  const DType loaded = codegen::loaded_type(common);
  return function.form(loaded).emit != nullptr ? loaded : DType::uint32;
}

}  // namespace

ValueType Graph::promoted(std::span<const NodeId> values) const {
  ValueType type = nodes_[values[0]].type;
  // Arrays first: a plain number must not widen what they have in common.
  for (const NodeId value : values) {
    if (!nodes_[value].type.is_weak)
      type = type.is_weak ? nodes_[value].type : promoted_pair(type, nodes_[value].type);
  }
  for (const NodeId value : values) type = promoted_pair(type, nodes_[value].type);
  return type;
}

NodeId Graph::converted(NodeId value, ValueType type) {
  expect_visible(value);
  return nodes_[value].type == type ? value
                                    : add({.kind = NodeKind::cast, .type = type, .operands = {value}});
}

NodeId Graph::cast(NodeId value, DType dtype) { return converted(value, {dtype}); }

NodeId Graph::bit_cast(NodeId value, DType dtype) {
  const DType from = nodes_[value].dtype();
  if (itemsize(from) != itemsize(dtype)) {
    refuse(fmt::format("the bits of {} cannot be seen as {}, which has another size", dtype_name(from),
                       dtype_name(dtype)));
  }
  return add({.kind = NodeKind::bit_cast, .type = {dtype}, .operands = {value}});
}

NodeId Graph::checked(NodeId value, NodeId condition, NodeId shown, std::string complaint) {
  if (is_constant(condition) && nodes_[condition].number != 0) return value;
  return add({.kind = NodeKind::checked,
              .type = nodes_[value].type,
              .operands = {value, condition, shown},
              .complaint = std::move(complaint)});
}

bool Graph::may_not_fit(NodeId value, DType dtype) const {
  const Node& node = nodes_[value];
  if (!node.type.is_weak || kind_order(node.dtype()) != 1 || kind_order(dtype) != 1 || node.dtype() == dtype)
    return false;
  if (!is_constant(value) || node.dtype() == DType::uint64) return true;
  const auto [least, most] = integer_range(dtype);
  return node.number < least || node.number > most;
}

NodeId Graph::adapted(NodeId value, DType dtype) {
  if (may_not_fit(value, dtype) && nodes_[value].is_on_host) {
    const auto [least, most] = integer_range(dtype);
    const NodeId fits = apply("logical_and", {apply("greater_equal", {value, weak(least)}),
                                              apply("less_equal", {value, weak(most)})});
    value = checked(value, fits, value,
                    fmt::format("{} cannot hold {{}}; convert the array with astype", dtype_name(dtype)));
  }
  return nodes_[value].dtype() == dtype ? value : cast(value, dtype);
}

double Graph::constant_value(NodeId id) const {
  if (!is_constant(id)) return std::numeric_limits<double>::quiet_NaN();
  const StandardFloatMode float_mode;
  return OnHost::value<double>(cast_value<OnHost>(nodes_[id].number, nodes_[id].dtype(), DType::float64));
}

NodeId Graph::apply(std::string_view name, Nodes operands) {
  const Function* found = nullptr;
  at_place([&] { found = &function_named(name); });
  const Function& function = *found;
  const Domain domain = function.domain;
  if (std::ssize(operands) != function.arity)
    refuse(fmt::format("{} takes {} operands here, not {}", name, function.arity, operands.size()));
  for (const NodeId operand : operands) expect_visible(operand);

  ValueType type = promoted(std::span(operands).subspan(domain == Domain::choice ? 1 : 0));
  type.is_weak = type.is_weak && nodes_[operands[0]].type.is_weak;
  const auto is_real = [&](NodeId id) { return is_float(nodes_[id].dtype()); };
  const bool has_floats = std::ranges::any_of(operands, is_real);
  if (has_floats && (domain == Domain::integers || domain == Domain::bits || domain == Domain::draws))
    refuse(fmt::format("{} takes integers, not {}; convert with astype", name, dtype_name(type.dtype)));
  if (domain == Domain::rounding && !has_floats) return operands[0];
  if (domain == Domain::test && function.arity == 2 && !has_floats)
    return compared(function, operands[0], operands[1]);
  if (name == "pow") return power(operands[0], operands[1], type);
  return applied(function, std::move(operands), {common_dtype(domain, type), type.is_weak});
}

NodeId Graph::applied(const Function& function, Nodes operands, ValueType common) {
  const DType working = working_dtype(function, common.dtype);
  for (size_t k = 0; k < operands.size(); ++k) {
    const bool is_condition = function.domain == Domain::choice && k == 0;
    operands[k] = is_condition ? adapted(operands[k], DType::boolean)
                               : adapted(adapted(operands[k], common.dtype), working);
  }
  const DType result = function.form(working).result;
  const bool has_own_dtype = function.domain == Domain::draws || function.domain == Domain::test;
  const bool is_weak = common.is_weak && function.domain != Domain::draws;
  NodeId value =
      add({.kind = NodeKind::apply, .type = {result, is_weak}, .operands = operands, .function = &function});
  if (is_weak && nodes_[value].is_on_host && kind_order(result) == 1)
    value = unwrapped(value, function.name, operands);
  return has_own_dtype ? value : converted(value, common);
}

// Python's integers grow where ours would wrap, which moves a result by a multiple of 2^64.
NodeId Graph::unwrapped(NodeId value, std::string_view function, Nodes operands) {
  if (!is_among(function, {"add", "subtract", "multiply", "square", "integer_pow", "left_shift"}))
    return value;
  for (NodeId& operand : operands) operand = cast(operand, DType::float64);
  if (function == "left_shift") {
    operands[1] = apply("exp2", {apply("minimum", {operands[1], weak(1000)})});
    function = "multiply";
  }
  const NodeId size = apply(function == "integer_pow" ? "pow" : function, operands);
  const NodeId miss = apply("abs", {apply("subtract", {size, cast(value, DType::float64)})});
  return checked(value, apply("less", {miss, weak(0x1p62)}), size,
                 "plain integers give about {:.3g}, which does not fit 64 bits; make one a float, or give it "
                 "a dtype in which it may wrap");
}

// Integers compare by value, even where no dtype holds both.
NodeId Graph::compared(const Function& function, NodeId a, NodeId b) {
  ValueType common = promoted(Nodes{a, b});
  if (may_not_fit(a, common.dtype) || may_not_fit(b, common.dtype))
    common.dtype = result_type(nodes_[a].dtype(), nodes_[b].dtype());
  if (!is_float(common.dtype)) return applied(function, {a, b}, common);
  const bool is_first_signed = is_signed(nodes_[a].dtype());
  const NodeId is_negative = apply("less", {is_first_signed ? a : b, weak(0)});
  const NodeId if_negative = apply(function.name, {weak(is_first_signed ? -1 : 1), weak(0)});
  const NodeId otherwise = apply(function.name, {cast(a, DType::uint64), cast(b, DType::uint64)});
  return converted(apply("where", {is_negative, if_negative, otherwise}), {DType::boolean, common.is_weak});
}

// The short ways for a constant exponent have the bits of the general one.
NodeId Graph::power(NodeId base, NodeId exponent, ValueType common) {
  constexpr double kLongestUnrolled = 64;
  const double known = constant_value(exponent);
  common.dtype = common_dtype(Domain::arithmetic, common);
  const NodeId x = converted(adapted(base, common.dtype), common);
  if (known == 1) return x;
  if (known == 2) return apply("square", {x});
  if (is_float(common.dtype)) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (known == -1) return apply("divide", {weak(1), x});
    if (known != 0.5) return applied(function_named("pow"), {x, exponent}, common);
    const NodeId root = apply("abs", {apply("sqrt", {x})});
    return apply("where", {apply("equal", {x, weak(-kInfinity)}), apply("abs", {x}), root});
  }
  if (known > 2 && known <= kLongestUnrolled) {
    const auto count = static_cast<int64_t>(known);
    const NodeId even = apply("square", {power(x, weak(count / 2), common)});
    return count % 2 == 0 ? even : apply("multiply", {even, x});
  }
  if (nodes_[exponent].is_on_host) {
    exponent = checked(exponent, apply("greater_equal", {exponent, weak(0)}), exponent,
                       "an integer cannot be raised to the power {}; make the base a float");
  }
  return applied(function_named("integer_pow"), {x, exponent}, common);
}

uint64_t Graph::evaluate(const Node& node, const uint64_t* bits) const {
  const DType last = nodes_[node.operands.back()].dtype();
  switch (node.kind) {
    case NodeKind::apply: return node.function->form(last).evaluate(bits);
    case NodeKind::cast: return cast_value<OnHost>(bits[0], last, node.dtype());
    case NodeKind::bit_cast: return bit_cast_value<OnHost>(bits[0], last, node.dtype());
    default: break;
  }
  if (bits[1] != 0) return bits[0];
  const std::string complaint = visit_loaded(
      last, [&]<class T>(T) { return fmt::format(fmt::runtime(node.complaint), OnHost::value<T>(bits[2])); });
  throw InvalidArgument(after_place(node.place, complaint));
}

}  // namespace isokern::detail
