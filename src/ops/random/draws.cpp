#include "ops/random/draws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>

#include "core/integer_range.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/random/tuning.hpp"

namespace isokern::detail {
namespace {

// In the order of Variate.
constexpr std::array<std::string_view, 8> kVariateNames = {
    "bits", "uniform", "normal", "integers", "closed_integers", "permutation", "sobol", "unscrambled_sobol"};
constexpr int64_t kSobolPoints = int64_t{1} << 32;

bool gives_integers(Variate variate) { return !is_float(default_dtype(variate)); }
bool is_sobol(Variate variate) { return variate >= Variate::sobol; }

class Drawer {
 public:
  Drawer(Graph& graph, Distribution distribution, Graph::Nodes operands)
      : graph_(graph),
        variate_(distribution.variate),
        dtype_(distribution.dtype),
        width_(itemsize(dtype_) == 8 ? "64" : "32"),
        operands_(std::move(operands)) {
    if (is_complex(dtype_) || gives_integers(variate_) == is_float(dtype_))
      refuse_dtype(gives_integers(variate_) ? "an integer" : "a real float");
    if (variate_ == Variate::bits && (is_signed(dtype_) || dtype_ == DType::boolean))
      refuse_dtype("an unsigned integer");
    if (is_sobol(variate_) && is_half(dtype_)) refuse_dtype("float32 or float64");
    seed_ = natural(operands_[0], "the seed");
    if (variate_ == Variate::permutation)
      operands_[2] = in_range(operands_[2], "n", 0, std::min<uint64_t>(greatest(), INT64_MAX - 1) + 1);
  }

  NodeId at_index() {
    if (!is_sobol(variate_)) return at(natural(operands_[1], "an index"));
    const NodeId index = natural(operands_[1], "an index", kSobolPoints - 1);
    const NodeId dimension = natural(operands_[2], "a dimension", math::kSobolDimensions - 1);
    const NodeId exists = apply("logical_and", apply("less", index, number(kSobolPoints)),
                                apply("less", dimension, number(math::kSobolDimensions)));
    return apply("where", exists, coordinate(apply("sobol_digits", index, dimension), dimension),
                 number(math::kNan<double>));
  }

  NodeId of_shape(Graph::Nodes shape) {
    NodeId size = number(1);
    for (NodeId& extent : shape) {
      extent = graph_.cast(natural(extent, "an extent", INT64_MAX), DType::int64);
      size = apply("multiply", size, extent);
    }
    if (is_sobol(variate_)) return sobol_points(shape);
    NodeId start = natural(operands_[1], "start");
    if (variate_ == Variate::permutation) start = within(start, size, operands_[2], "the permutation has {}");
    return at(apply("add", start, unsigned_of(graph_.reshape(graph_.arange(size), shape))));
  }

  Graph::Nodes by_column(NodeId rows, int phase) {
    const int places = draws_per_block({variate_, dtype_});
    const NodeId shift = number(std::countr_zero<uint32_t>(places));
    const NodeId first =
        apply("add", unsigned_of(operands_[1]), apply("left_shift", unsigned_of(graph_.arange(rows)), shift));
    const NodeId early = apply("right_shift", first, shift);
    const NodeId late = apply("right_shift", apply("add", first, number(places - 1)), shift);
    Graph::Nodes columns;
    for (int column = 0; column < places; ++column) {
      const int place = phase + column;
      const NodeId value = apply(distribution_name() + "_in_block", seed_, place < places ? early : late,
                                 number(place % places));
      columns.push_back(finished(value, apply("add", first, number(column))));
    }
    return columns;
  }

 private:
  template <class... Ids>
  NodeId apply(std::string_view function, Ids... operands) {
    return graph_.apply(function, {operands...});
  }
  template <class T>
  NodeId number(T value) {
    return graph_.weak(value);
  }
  NodeId unsigned_of(NodeId value) { return graph_.cast(value, DType::uint64); }

  std::string message(std::string_view text) const {
    return fmt::format("{}: {}", variate_name(variate_), text);
  }
  [[noreturn]] void refuse_dtype(std::string_view wanted) const {
    graph_.refuse(message(fmt::format("the dtype must be {}, not {}", wanted, dtype_name(dtype_))));
  }

  /// The complaint has {} for what is `shown`.
  NodeId checked(NodeId value, NodeId holds, NodeId shown, std::string_view complaint) {
    if (!graph_[holds].is_on_host || !graph_[value].is_on_host) return value;
    return graph_.checked(value, holds, shown, message(complaint));
  }

  NodeId integer(NodeId value, std::string_view role) {
    if (is_float(graph_[value].dtype())) {
      graph_.refuse(message(fmt::format("{} must be an integer of at most 64 bits, not {}", role,
                                        dtype_name(graph_[value].dtype()))));
    }
    return value;
  }

  NodeId in_range(NodeId value, std::string_view role, int64_t least, uint64_t most) {
    const NodeId fits = apply("logical_and", apply("greater_equal", integer(value, role), number(least)),
                              apply("less_equal", value, number(most)));
    return checked(value, fits, value, fmt::format("{} must be from {} to {}, not {{}}", role, least, most));
  }

  NodeId natural(NodeId value, std::string_view role, uint64_t most = UINT64_MAX) {
    return unsigned_of(in_range(value, role, 0, most));
  }

  /// `start`, if `size` items from there are within the `count` that `whole` speaks of.
  NodeId within(NodeId start, NodeId size, NodeId count, std::string_view whole) {
    const NodeId end = apply("add", start, unsigned_of(size));
    const NodeId fits =
        apply("logical_and", apply("less_equal", start, count), apply("less_equal", end, count));
    return checked(start, fits, count, fmt::format("{} items, and start plus the size is past them", whole));
  }

  uint64_t greatest() const { return dtype_ == DType::uint64 ? UINT64_MAX : integer_range(dtype_).most; }

  std::string distribution_name() const {
    if (variate_ == Variate::integers || variate_ == Variate::closed_integers) return "fraction64";
    return fmt::format("{}{}", variate_name(variate_), width_);
  }

  NodeId at(NodeId index) {
    if (variate_ != Variate::permutation) return finished(apply(distribution_name(), seed_, index), index);
    const NodeId count = apply("maximum", operands_[2], number(0));
    return graph_.cast(apply("permuted", seed_, index, unsigned_of(count)), dtype_);
  }

  /// From the distribution's value to the result.
  NodeId finished(NodeId value, NodeId index) {
    if (variate_ == Variate::bits) return graph_.cast(value, dtype_);
    if (gives_integers(variate_)) return between_bounds(value, index);
    if (variate_ == Variate::uniform && is_half(dtype_)) {
      // Rounding to the nearest would reach 1.
      const int cells = dtype_ == DType::float16 ? 1 << 11 : 1 << 8;
      value = apply("multiply", apply("floor", apply("multiply", value, number(cells))), number(1.0 / cells));
    }
    value = graph_.cast(value, dtype_);
    return operands_.size() == 2 ? value : scaled(value);
  }

  NodeId scaled(NodeId standard) {
    const NodeId offset = graph_.cast(operands_[2], dtype_);
    NodeId scale = graph_.cast(operands_[3], dtype_);
    const auto is_not_negative = [&] { return apply("logical_not", apply("less", scale, number(0))); };
    if (variate_ == Variate::uniform) {
      scale = apply("subtract", scale, offset);
      scale = checked(scale, is_not_negative(), operands_[3], "high is {}, which is below low");
      scale = checked(scale, apply("isfinite", scale), graph_.cast(scale, DType::float64),
                      "high - low is {} in this dtype; it must be finite");
    } else {
      scale = checked(scale, is_not_negative(), operands_[3], "the scale cannot be negative, as {} is");
    }
    return apply("add", offset, apply("multiply", scale, standard));
  }

  NodeId between_bounds(NodeId word, NodeId index) {
    const bool is_closed = variate_ == Variate::closed_integers;
    const int64_t least = integer_range(dtype_).least;
    const NodeId low = in_range(operands_[2], "low", least, greatest());
    const uint64_t highest = is_closed || greatest() == UINT64_MAX ? greatest() : greatest() + 1;
    NodeId high = in_range(operands_[3], "high", least, highest);
    const NodeId has_any = apply(is_closed ? "less_equal" : "less", low, high);
    high = checked(high, has_any, high, "the range is empty, since high is {}; it must be above low");
    const NodeId distance = apply("subtract", unsigned_of(high), unsigned_of(low));
    const NodeId most =
        apply("where", has_any, apply("subtract", distance, number(is_closed ? 0 : 1)), number(0));
    return graph_.cast(apply("add", unsigned_of(low), apply("integer_up_to", seed_, index, word, most)),
                       dtype_);
  }

  NodeId coordinate(NodeId digits, NodeId dimension) {
    if (variate_ == Variate::unscrambled_sobol) return apply(fmt::format("sobol_corner{}", width_), digits);
    return apply(fmt::format("sobol_centre{}", width_), apply("scrambled_digits", seed_, digits, dimension));
  }

  /// Digits are linear in the index, so two small tables, for its low and its high bits, give them all.
  NodeId sobol_points(const Graph::Nodes& shape) {
    if (shape.empty() || shape.size() > 2)
      graph_.refuse(message("the shape must be (points, dimensions), or a number of points"));
    const NodeId dimensions =
        shape.size() == 1 ? number(1) : in_range(shape[1], "the dimensions", 0, math::kSobolDimensions);
    const NodeId start = graph_.cast(
        within(natural(operands_[1], "start"), shape[0], number(kSobolPoints), "the sequence has {}"),
        DType::int64);
    const auto column_of = [&](NodeId values) { return graph_.expand_dims(values, 1); };
    const auto table_of = [&](NodeId indices) {
      return apply("sobol_digits", column_of(indices),
                   graph_.arange(apply("maximum", dimensions, number(1))));
    };
    const auto high_part = [&](NodeId index) {
      return apply("right_shift", index, number(tuning::random::kSobolLowBits));
    };

    const NodeId lows = table_of(graph_.arange(number(1 << tuning::random::kSobolLowBits)));
    const NodeId rows = graph_.arange(apply("add", high_part(shape[0]), number(2)));
    const NodeId highs = table_of(
        apply("left_shift", apply("add", rows, high_part(start)), number(tuning::random::kSobolLowBits)));
    NodeId index = apply("add", start, graph_.arange(shape[0]));
    if (shape.size() == 2) index = column_of(index);
    const NodeId dimension = shape.size() == 2 ? graph_.arange(dimensions) : number(0);
    const NodeId low = graph_.gather(
        lows, {apply("bitwise_and", index, number((1 << tuning::random::kSobolLowBits) - 1)), dimension},
        true);
    const NodeId high =
        graph_.gather(highs, {apply("subtract", high_part(index), high_part(start)), dimension}, true);
    return coordinate(apply("bitwise_xor", low, high), dimension);
  }

  Graph& graph_;
  Variate variate_;
  DType dtype_;
  std::string_view width_;
  Graph::Nodes operands_;
  NodeId seed_ = 0;
};

}  // namespace

Variate parse_variate(std::string_view name) {
  const auto* const found = std::ranges::find(kVariateNames, name);
  if (found == kVariateNames.end())
    throw InvalidArgument(fmt::format("there is no variate {}", quoted(name)));
  return static_cast<Variate>(found - kVariateNames.begin());
}

std::string_view variate_name(Variate variate) {
  const std::string_view name = kVariateNames.at(static_cast<size_t>(variate));
  return name.substr(name.find('_') + 1);
}

DType default_dtype(Variate variate) {
  if (variate == Variate::bits) return DType::uint32;
  return variate >= Variate::integers && variate <= Variate::permutation ? DType::int64 : DType::float64;
}

NodeId draws_at(Graph& graph, Distribution distribution, Graph::Nodes operands) {
  return Drawer(graph, distribution, std::move(operands)).at_index();
}

NodeId draws_of_shape(Graph& graph, Distribution distribution, const Graph::Nodes& shape,
                      Graph::Nodes operands) {
  return Drawer(graph, distribution, std::move(operands)).of_shape(shape);
}

int draws_per_block(Distribution distribution) {
  if (distribution.variate >= Variate::permutation) return 1;
  return distribution.variate >= Variate::integers || itemsize(distribution.dtype) == 8 ? 2 : 4;
}

Graph::Nodes draws_by_column(Graph& graph, Distribution distribution, NodeId rows, int phase,
                             Graph::Nodes operands) {
  return Drawer(graph, distribution, std::move(operands)).by_column(rows, phase);
}

}  // namespace isokern::detail
