#include "ops/copula/margins/lookup.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/placement.hpp"
#include "isokern/detail/math/arithmetic.hpp"
#include "isokern/detail/math/exponential.hpp"
#include "isokern/detail/math/logarithm.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/sorting.hpp"
#include "ops/copula/operands.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

// The numbers in a piece. The CPU's stays in its last cache, and a GPU's outlasts its launch.
constexpr int64_t kMarginPieceOnCpu = 1 << 19;
constexpr int64_t kMarginPieceOnGpu = 1 << 23;

/// Those from `mass` on come twice, for the lower and the upper tail. An empirical end has the mass 0.
enum class MarginTerm : uint8_t {
  count = 0,
  least = 1,
  is_discrete = 2,
  mass = 3,
  threshold = 5,
  scale = 7,
  shape = 9
};
constexpr int64_t kMarginTerms = 11;

int64_t row_of(MarginTerm term, size_t end = 0) {
  return static_cast<int64_t>(term) + static_cast<int64_t>(end);
}

/// The lines and the terms of a lookup, while a step is traced.
struct TracedMargins {
  Traced lines;
  Traced terms;

  Traced term(MarginTerm which, size_t end = 0) const {
    return terms.slice(row_of(which, end), row_of(which, end) + 1);
  }
  Traced of_tail(MarginTerm which, const Traced& is_lower) const {
    return where(is_lower, term(which, 0), term(which, 1));
  }
  Traced observation(const Traced& place) const { return lines.at_clamped({arange(lines.extent(0)), place}); }

  Traced between_observations(const Traced& p) const {
    const Traced last = term(MarginTerm::count) - 1;
    const Traced raw = isokern::fma(p, term(MarginTerm::count) + 1, -1.0);
    const Traced place = where(raw > 0, where(raw < last, raw, last), 0.0);
    const Traced below = place.astype(DType::int32);
    const Traced low = observation(below);
    const Traced high = observation(isokern::minimum(below + 1, last.astype(DType::int32)));
    const Traced share = place - below.astype(DType::float64);
    // In halves, so that the difference cannot overflow.
    const Traced between = isokern::fma(share + share, 0.5 * high - 0.5 * low, low);
    return where(between < high, between, high);
  }

  /// The first observation whose share reaches p, even if the product is rounded up.
  Traced at_observation(const Traced& p) const {
    const Traced count = term(MarginTerm::count);
    const Traced place = isokern::ceil(isokern::clip(p, 0.0, 1.0) * count) - 1;
    return observation(where(place / count < p, place, place - 1).astype(DType::int32));
  }

  Traced with_tails(const Traced& given) const {
    const Traced p = isokern::clip(given, 0.0, 1.0);
    const Traced is_lower = p < term(MarginTerm::mass, 0);
    const Traced beyond = where(is_lower, p, 1 - p);
    const Traced mass = of_tail(MarginTerm::mass, is_lower);
    const Traced shape = of_tail(MarginTerm::shape, is_lower);
    const Traced depth = -isokern::log(beyond / mass);
    const Traced excess = of_tail(MarginTerm::scale, is_lower) *
                          where(shape == 0, depth, isokern::expm1(shape * depth) / shape);
    const Traced value = of_tail(MarginTerm::threshold, is_lower) + where(is_lower, -excess, excess);
    return where(beyond < mass, isokern::maximum(value, term(MarginTerm::least)),
                 between_observations(given));
  }

  /// Of a number with `less` observations below it, and `most` that are not above it.
  Traced rank(const Traced& x, const Traced& less, const Traced& most) const {
    const Traced before = less.astype(DType::float64);
    const Traced low = 0.5 * observation(less - 1);
    const Traced between = before + (0.5 * x - low) / (0.5 * observation(less) - low);
    // Beyond the observations, these are the ranks of the probabilities 0 and 1.
    const Traced untied =
        where(less == 0, 0.0, where(before == term(MarginTerm::count), before + 1, between));
    return where(most > less, 0.5 * (before + most.astype(DType::float64) + 1), untied);
  }

  Traced probability(const Traced& x, const Traced& rank) const {
    const Traced is_lower = (x < term(MarginTerm::threshold, 0)) && (term(MarginTerm::mass, 0) > 0);
    const Traced is_upper = (x > term(MarginTerm::threshold, 1)) && (term(MarginTerm::mass, 1) > 0);
    const Traced shape = of_tail(MarginTerm::shape, is_lower);
    const Traced excess =
        isokern::abs(x - of_tail(MarginTerm::threshold, is_lower)) / of_tail(MarginTerm::scale, is_lower);
    const Traced depth =
        where(shape == 0, excess, isokern::log1p(isokern::maximum(shape * excess, -1.0)) / shape);
    const Traced beyond = of_tail(MarginTerm::mass, is_lower) * isokern::exp(-depth);
    return where(is_lower, where(x < term(MarginTerm::least), 0.0, beyond),
                 where(is_upper, 1 - beyond, rank / (term(MarginTerm::count) + 1)));
  }
};

/// Of the lines, the terms and the probabilities.
template <bool kArePlain>
TracedList margin_quantiles(std::span<const Traced> given) {
  const TracedMargins margins{given[0], given[1]};
  const Traced& p = given[2];
  const Traced value = kArePlain ? margins.between_observations(p)
                                 : where(margins.term(MarginTerm::is_discrete) > 0, margins.at_observation(p),
                                         margins.with_tails(p));
  return {where(isokern::abs(p - 0.5) <= 0.5 + copula::kProbabilitySlack, value, double{NAN})};
}

/// Of the lines, the terms, the numbers, and their places before and after equal observations.
TracedList margin_probabilities(std::span<const Traced> given) {
  const TracedMargins margins{given[0], given[1]};
  const Traced& x = given[2];
  const Traced share = given[4].astype(DType::float64) / margins.term(MarginTerm::count);
  const Traced smooth = margins.probability(x, margins.rank(x, given[3], given[4]));
  return {where(isokern::isnan(x), x, where(margins.term(MarginTerm::is_discrete) > 0, share, smooth))};
}

TracedList numbers_and_infinities(std::span<const Traced> lines) {
  return {sum(!isokern::isnan(lines[0]), {.axis = 1}), sum(isokern::isinf(lines[0]), {.axis = 1})};
}

}  // namespace

SortedColumns::SortedColumns(std::string_view operation, const Array& table, const Device& device,
                             std::span<const std::string> names)
    : lines(sort(columns_of(table).to(memory_of(device)), {.device = device})) {
  const Array numbers = Array::empty({lines.shape()[0]}, DType::int64, lines.device());
  const Array infinities = Array::empty(numbers.shape(), DType::int64, lines.device());
  run_inner(numbers_and_infinities, {lines}, {numbers, infinities});
  counts = numbers.to_vector<int64_t>();
  const std::vector<int64_t> infinite = infinities.to_vector<int64_t>();
  for (int64_t column = 0; column < std::ssize(counts); ++column) {
    if (counts[column] > 0 && infinite[column] == 0) continue;
    throw InvalidArgument(fmt::format("{}: {} of the table {}", operation, margin_label(names, column),
                                      counts[column] == 0 ? "holds nan alone, and needs a number"
                                                          : "holds an infinity, and must be finite"));
  }
}

MarginLookup::MarginLookup(const MarginsModel& model, const Device& device)
    : device_(device), lines_(model.lines().to(memory_of(device))) {
  const int64_t width = std::ssize(model.columns);
  const Array terms = Array::zeros({kMarginTerms, width}, DType::float64);
  with_standard_floats([&] {
    for (int64_t column = 0; column < width; ++column) {
      const Margin& margin = model.columns[column];
      const auto count = static_cast<double>(margin.values.size());
      const auto put = [&](MarginTerm term, size_t end, double value) {
        terms.data<double>()[row_of(term, end) * width + column] = value;
      };
      put(MarginTerm::count, 0, count);
      put(MarginTerm::least, 0, model.ratios ? 0 : -HUGE_VAL);
      put(MarginTerm::is_discrete, 0, margin.is_discrete ? 1 : 0);
      are_plain_ = are_plain_ && !margin.is_discrete;
      for (size_t end = 0; end < margin.tails.size(); ++end) {
        const std::optional<copula::ParetoTail>& tail = margin.tails.at(end);
        if (!tail) continue;
        are_plain_ = false;
        put(MarginTerm::mass, end, static_cast<double>(tail->exceedances + 1) / (count + 1));
        put(MarginTerm::threshold, end, tail->threshold);
        put(MarginTerm::scale, end, tail->scale);
        put(MarginTerm::shape, end, tail->shape);
      }
    }
  });
  terms_ = terms.to(memory_of(device));
}

MarginLookup::MarginLookup(const SortedColumns& columns, const Device& device)
    : device_(device), lines_(columns.lines) {
  const Array terms = Array::zeros({kMarginTerms, std::ssize(columns.counts)}, DType::float64);
  std::ranges::copy(columns.counts, terms.data<double>());
  terms_ = terms.to(memory_of(device));
}

void MarginLookup::for_each_piece(const Array& input, const Array& output,
                                  FunctionRef<void(const Array&, const Array&)> step) const {
  if (input.size() == 0) return;
  const int64_t width = lines_.shape()[0];
  const Device memory = memory_of(device_);
  const Column parts[] = {input_column(input, 0, width), output_column(output, 0, width)};
  const auto work = [&](const Chunk& chunk) {
    const Shape shape{chunk.count, width};
    const Array to = Array::wrap(chunk.columns[1], shape, DType::float64, memory);
    if (chunk.columns[0] != chunk.columns[1])
      return step(Array::wrap(chunk.columns[0], shape, DType::float64, memory), to);
    const Array from = Array::empty(shape, DType::float64, memory);
    copy(from, to);
    step(from, to);
  };
  run_pipeline(device_, input.size() / width, parts, work,
               ceil_div(device_.is_gpu() ? kMarginPieceOnGpu : kMarginPieceOnCpu, width));
}

void MarginLookup::quantiles(const Array& u, const Array& values) const {
  for_each_piece(u, values, [&](const Array& from, const Array& to) {
    run_inner(are_plain_ ? margin_quantiles<true> : margin_quantiles<false>, {lines_, terms_, from}, {to});
  });
}

void MarginLookup::probabilities(const Array& values, const Array& u) const {
  for_each_piece(values, u, [&](const Array& from, const Array& to) {
    const Array sought = from.transpose().contiguous();
    const auto places = [&](Side side) {
      const Array found = Array::empty(sought.shape(), DType::int32, sought.device());
      order::search_lines(lines_, sought, side, found);
      return found.transpose();
    };
    run_inner(margin_probabilities, {lines_, terms_, from, places(Side::left), places(Side::right)}, {to});
  });
}

}  // namespace isokern::detail
