#include "ops/statistics/formulas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/operand_plan.hpp"
#include "core/text.hpp"

// docs/statistics.md states these formulas, which decide the bits.
namespace isokern::detail {
namespace {

constexpr std::array<std::string_view, 10> kStatisticNames = {
    "any", "all", "mean", "var", "std", "dot", "norm", "logsumexp", "softmax", "log_softmax"};

DType working_float(DType result) { return is_half(result) ? DType::float32 : part_dtype(result); }

class Formulas {
 public:
  Formulas(Graph& graph, Statistic statistic, NodeId array, const StatisticOptions& options)
      : graph_(graph),
        name_(kStatisticNames.at(static_cast<size_t>(statistic))),
        options_(options),
        given_(array),
        is_complex_(is_complex(graph[array].dtype())) {
    const int rank = graph[array].rank;
    axes_ = options.axis.numbers().value_or(all_axes(rank));
    for (int64_t& axis : axes_) axis = graph.axis_of(name_, axis, rank);
    std::ranges::sort(axes_);
  }

  NodeId any(bool is_negated) {
    NodeId holds = is_complex_ ? apply("logical_or", part(given_, 0), part(given_, 1))
                               : graph_.cast(given_, DType::boolean);
    if (is_negated) holds = apply("logical_not", holds);
    holds = graph_.maximum_or_zero(holds, {.axis = Axes(axes_), .keepdims = options_.keepdims});
    return is_negated ? apply("logical_not", holds) : holds;
  }

  NodeId mean() {
    const DType result = float_result();
    if (is_complex_)
      return graph_.from_parts(mean_of(graph_.parts(given_), part_dtype(result), options_.keepdims));
    return graph_.cast(mean_of(given_, working_float(result), options_.keepdims), result);
  }

  NodeId variance(bool takes_root) {
    const DType result = part_dtype(float_result());
    const auto deviation = [&](NodeId values) {
      return apply("subtract", graph_.cast(values, working_float(result)),
                   mean_of(values, working_float(result), true));
    };
    const NodeId squares =
        is_complex_ ? squared_modulus(deviation(graph_.parts(given_))) : apply("square", deviation(given_));
    const NodeId freedom =
        apply("maximum", apply("subtract", count(), graph_.weak(options_.ddof)), graph_.weak(0));
    const NodeId variance = apply("divide", sum(squares, options_.keepdims), freedom);
    return graph_.cast(takes_root ? apply("sqrt", variance) : variance, result);
  }

  NodeId norm() {
    const DType result = part_dtype(float_result());
    const NodeId values = graph_.cast(is_complex_ ? graph_.parts(given_) : given_, working_float(result));
    if (!options_.ord || (*options_.ord == 2 && axes_.size() == 1)) {
      const NodeId squares = is_complex_ ? squared_modulus(values) : apply("square", values);
      return graph_.cast(apply("sqrt", sum(squares, options_.keepdims)), result);
    }
    const NodeId sizes = is_complex_ ? apply("hypot", graph_.pick(values, -1, graph_.weak(0)),
                                             graph_.pick(values, -1, graph_.weak(1)))
                                     : apply("abs", values);
    return graph_.cast(
        axes_.size() == 1 ? vector_norm(sizes, *options_.ord) : matrix_norm(sizes, *options_.ord), result);
  }

  NodeId logsumexp() {
    const DType result = float_result();
    const NodeId values = graph_.cast(given_, working_float(result));
    const NodeId shift = finite_maximum(values);
    NodeId total =
        apply("add", apply("log", sum(apply("exp", apply("subtract", values, shift)), true)), shift);
    if (!options_.keepdims) total = without_axes(total);
    return graph_.cast(total, result);
  }

  NodeId softmax() {
    const DType result = float_result();
    const NodeId values = graph_.cast(given_, working_float(result));
    const NodeId weights = apply("exp", apply("subtract", values, maximum(values)));
    return graph_.cast(apply("divide", weights, sum(weights, true)), result);
  }

  NodeId log_softmax() {
    const DType result = float_result();
    const NodeId values = graph_.cast(given_, working_float(result));
    const NodeId shifted = apply("subtract", values, finite_maximum(values));
    return graph_.cast(apply("subtract", shifted, apply("log", sum(apply("exp", shifted), true))), result);
  }

  NodeId dot(NodeId other) {
    if (graph_[given_].rank == 2 && graph_[other].rank == 2)
      graph_.refuse("dot of two matrices is matmul, which cannot be fused; call it outside");
    const DType result = options_.dtype.value_or(graph_.promoted(Graph::Nodes{given_, other}).dtype);
    const bool has_parts = is_complex_ || is_complex(graph_[other].dtype());
    if (has_parts != is_complex(result))
      graph_.refuse(fmt::format("dot: the result cannot be {}", dtype_name(result)));
    if (!has_parts) return graph_.cast(real_dot(given_, other, result), result);
    const auto product = [&](int first, int second) {
      return real_dot(part(given_, first), part(other, second), part_dtype(result));
    };
    const NodeId real = graph_.expand_dims(apply("subtract", product(0, 0), product(1, 1)), -1);
    const NodeId imaginary = graph_.expand_dims(apply("add", product(0, 1), product(1, 0)), -1);
    return graph_.from_parts(apply("where", graph_.arange(graph_.weak(2)), imaginary, real));
  }

 private:
  template <class... Operands>
  NodeId apply(std::string_view function, Operands... operands) {
    return graph_.apply(function, {operands...});
  }

  NodeId part(NodeId array, int which) {
    if (is_complex(graph_[array].dtype())) return graph_.pick(graph_.parts(array), -1, graph_.weak(which));
    const NodeId zero = graph_.cast(graph_.weak(0), graph_[array].dtype());
    return which == 0 ? array : apply("where", array, zero, zero);
  }

  NodeId squared_modulus(NodeId parts) {
    const NodeId squares = apply("square", parts);
    return apply("add", graph_.pick(squares, -1, graph_.weak(0)), graph_.pick(squares, -1, graph_.weak(1)));
  }

  DType float_result() const {
    const DType given = graph_[given_].dtype();
    const DType result = options_.dtype.value_or(is_integral(given) ? DType::float64 : given);
    if (is_integral(result) || (is_complex(result) && !is_complex_))
      graph_.refuse(fmt::format("{}: dtype must be a float, not {}", name_, dtype_name(result)));
    return result;
  }

  NodeId count() {
    NodeId product = graph_.weak(1);
    for (const int64_t axis : axes_) product = apply("multiply", product, graph_.extent(given_, axis));
    return product;
  }

  NodeId sum(NodeId terms, bool keepdims, std::optional<DType> dtype = {}) {
    return graph_.reduce(terms, Op::sum, {.axis = Axes(axes_), .dtype = dtype, .keepdims = keepdims});
  }

  NodeId mean_of(NodeId values, DType dtype, bool keepdims) {
    return apply("divide", sum(values, keepdims, dtype), count());
  }

  NodeId maximum(NodeId values) {
    return graph_.maximum_or_zero(values, {.axis = Axes(axes_), .keepdims = true});
  }

  NodeId finite_maximum(NodeId values) {
    const NodeId greatest = maximum(values);
    return apply("where", apply("isfinite", greatest), greatest, graph_.weak(0));
  }

  NodeId without_axes(NodeId totals) {
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis)
      totals = graph_.pick(totals, *axis, graph_.weak(0));
    return totals;
  }

  NodeId extreme(NodeId sizes, double ord, const ReduceOptions& along) {
    return ord > 0 ? graph_.maximum_or_zero(sizes, along) : graph_.reduce(sizes, Op::min, along);
  }

  NodeId vector_norm(NodeId sizes, double ord) {
    if (std::isinf(ord)) return extreme(sizes, ord, {.axis = Axes(axes_), .keepdims = options_.keepdims});
    if (ord == 0) return sum(graph_.cast(sizes, DType::boolean), options_.keepdims);
    return apply("pow", sum(apply("pow", sizes, graph_.weak(ord)), options_.keepdims), graph_.weak(1 / ord));
  }

  NodeId matrix_norm(NodeId sizes, double ord) {
    if (axes_.size() != 2) graph_.refuse("norm: ord needs one axis, or two for a matrix");
    if (std::abs(ord) != 1 && !std::isinf(ord))
      graph_.refuse(fmt::format("norm: a matrix has the orders fro, 1, -1, inf and -inf here, not {}", ord));
    const Shape asked = options_.axis.numbers().value_or(axes_);
    const size_t summed = std::isinf(ord) ? 1 : 0;
    const NodeId sums =
        graph_.reduce(sizes, Op::sum, {.axis = static_cast<int>(asked[summed]), .keepdims = true});
    return extreme(sums, ord, {.axis = Axes(axes_), .keepdims = options_.keepdims});
  }

  /// Over the last axis of `a`, and the one before the last of `b`.
  NodeId real_dot(NodeId a, NodeId b, DType result) {
    const DType working = is_half(result) ? DType::float32 : result;
    const int a_rank = graph_[a].rank;
    const int b_rank = graph_[b].rank;
    if (a_rank == 0 || b_rank == 0)
      return apply("multiply", graph_.cast(a, working), graph_.cast(b, working));
    const int shared = std::max(b_rank - 2, 0);
    Shape order = all_axes(b_rank, {shared});
    order.push_back(shared);
    b = graph_.transpose(b, order);
    for (int added = 1; added < b_rank; ++added) a = graph_.expand_dims(a, -2);
    // An axis of one element would broadcast. The check rides on a slice that takes everything.
    const NodeId length = graph_.extent(b, -1);
    const NodeId end = graph_.checked(
        length, apply("equal", graph_.extent(a, -1), length), length,
        "dot: the axes that are multiplied differ in length; that of the second array has {} items");
    b = graph_.slice(b, -1, graph_.weak(0), end, 1);
    const NodeId products = apply("multiply", graph_.cast(a, working), graph_.cast(b, working));
    if (result == DType::boolean) return graph_.maximum_or_zero(products, {.axis = -1});
    return graph_.reduce(products, Op::sum, {.axis = -1, .dtype = working});
  }

  Graph& graph_;
  std::string_view name_;
  const StatisticOptions& options_;
  NodeId given_;
  bool is_complex_;
  Shape axes_;
};

}  // namespace

Statistic parse_statistic(std::string_view name) {
  return parse_choice<Statistic>("statistic", name, kStatisticNames);
}

NodeId add_statistic(Graph& graph, Statistic statistic, const Graph::Nodes& arrays,
                     const StatisticOptions& options) {
  Formulas formulas(graph, statistic, arrays[0], options);
  switch (statistic) {
    case Statistic::any: return formulas.any(false);
    case Statistic::all: return formulas.any(true);
    case Statistic::mean: return formulas.mean();
    case Statistic::var: return formulas.variance(false);
    case Statistic::std: return formulas.variance(true);
    case Statistic::dot: return formulas.dot(arrays.at(1));
    case Statistic::norm: return formulas.norm();
    case Statistic::logsumexp: return formulas.logsumexp();
    case Statistic::softmax: return formulas.softmax();
    case Statistic::log_softmax: break;
  }
  return formulas.log_softmax();
}

}  // namespace isokern::detail
