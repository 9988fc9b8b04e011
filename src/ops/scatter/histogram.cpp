#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backends/cpu/float_mode.hpp"
#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "isokern/math.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/staging.hpp"
#include "ops/scatter/accumulate.hpp"
#include "ops/scatter/plans.hpp"

namespace isokern {
namespace detail::scatter {
namespace {

constexpr int64_t kMostBins = 1 << 30;
// With more, a guess in float32 may miss its bin by more than one.
constexpr int64_t kMostGuessedBins = 1 << 16;

/// NumPy's linspace, in the dtype of `first` and `last`.
TracedList equal_edges(std::span<const Traced> given) {
  const Traced place = arange(given[2] + 1);
  const Traced step = (given[1] - given[0]) / given[2];
  return {where(place == given[2], given[1], place.astype(step.dtype()) * step + given[0])};
}

Traced bin_or_outside(const Traced& x, const Traced& edges, const Traced& bin) {
  const Traced bins = edges.size() - 1;
  return where(x >= edges[0] && x <= edges[-1], minimum(bin, bins - 1), bins);
}

/// It takes the elements, the edges, and the bins in a unit.
TracedList guessed_bins(std::span<const Traced> given) {
  const Traced& edges = given[1];
  const Traced x = given[0].astype(edges.dtype());
  const Traced guess = clip(((x - edges[0]) * given[2]).astype(DType::int32), 0, edges.size() - 2);
  return {bin_or_outside(x, edges,
                         guess - (x < edges.at_clamped({guess})) + (x >= edges.at_clamped({guess + 1})))};
}

TracedList searched_bins(std::span<const Traced> given) {
  return {bin_or_outside(given[0], given[1], given[2] - 1)};
}

TracedList densities(std::span<const Traced> given) {
  const Traced widths = (given[1].slice(1, INT64_MAX) - given[1].slice(0, -1)).astype(DType::float64);
  return {given[0] / widths / sum(given[0].astype(DType::float64))};
}

std::vector<double> as_doubles(const Array& array) { return widened(array.to(Device())).to_vector<double>(); }

Array equal_edges_of(int64_t bins, DType dtype, const std::optional<std::pair<double, double>>& range,
                     const Extremes& extremes) {
  if (bins < 1 || bins > kMostBins)
    throw InvalidArgument(fmt::format("histogram: there must be from 1 to {} bins, not {}", kMostBins, bins));
  auto [first, last] = range.value_or(extremes.value_or(std::pair(0.0, 1.0)));
  if (!std::isfinite(first) || !std::isfinite(last) || first > last)
    throw InvalidArgument(
        fmt::format("histogram: the range from {} to {} must be finite and rise", first, last));
  const double margin = first == last ? 0.5 : 0;
  // The elements' own extremes are in their dtype, and a given range is in float64.
  const Array ends =
      cast(Array::from<double>({first - margin, last + margin}), extremes ? dtype : DType::float64);
  const Array edges = Array::empty({bins + 1}, dtype);
  run_inner(equal_edges, {ends.as_strided({}, {}), ends.as_strided({}, {}, 1), bins}, {edges});
  const std::vector<double> known = as_doubles(edges);
  if (std::ranges::adjacent_find(known, [](double a, double b) { return !(a < b); }) != known.end())
    throw InvalidArgument(fmt::format("histogram: {} cannot divide the range from {} to {} into {} bins",
                                      dtype_name(dtype), first, last, bins));
  return edges;
}

}  // namespace

Extremes extremes_of(const Device& device, const Array& input) {
  if (input.size() == 0) return {};
  return std::pair(as_doubles(min(input, {.device = device}))[0],
                   as_doubles(max(input, {.device = device}))[0]);
}

Bins::Bins(const Array& input, const HistogramOptions& options,
           FunctionRef<Extremes(const Device&)> find_extremes) {
  const StandardFloatMode float_mode;
  const Array* const given = std::get_if<Array>(&options.bins);
  if (is_complex(input.dtype())) refuse_dtype(input.dtype());
  if (options.weights && options.weights->shape() != input.shape())
    throw InvalidArgument("histogram: the weights must have the input's shape");
  const DType compared = given != nullptr ? result_type(input.dtype(), given->dtype())
                                          : (is_float(input.dtype()) ? input.dtype() : DType::float64);
  device_ =
      choose_device(options.device, home_of(input, options.weights), {.fp64 = compared == DType::float64});
  sums_dtype_ =
      options.weights
          ? scattered_spec("histogram", {input.shape(), DType::int32}, spec_of(*options.weights), 1, {}).dtype
          : DType::int64;
  if (options.density && is_complex(sums_dtype_)) refuse_dtype(sums_dtype_);
  are_equal_ = given == nullptr;
  if (are_equal_) {
    edges_ = equal_edges_of(std::get<int64_t>(options.bins), compared, options.range,
                            options.range ? Extremes() : find_extremes(device_));
    return;
  }
  if (given->rank() != 1 || given->size() < 2 || given->size() > kMostBins || is_complex(given->dtype()))
    throw InvalidArgument("histogram: the edges must be a vector of at least two real numbers");
  edges_ = Array::empty(given->shape(), given->dtype());
  copy(edges_, *given);
  const std::vector<double> known = as_doubles(edges_);
  if (std::ranges::adjacent_find(known, [](double a, double b) { return !(a <= b); }) != known.end())
    throw InvalidArgument("histogram: the edges must not fall");
}

Contributions Bins::contributions(const Array& input, const std::optional<Array>& weights) const {
  const Array elements = input.to(device_);
  const Array bins = Array::empty(input.shape(), DType::int32, device_);
  const DType compared = are_equal_ ? edges_.dtype() : result_type(input.dtype(), edges_.dtype());
  const Array edges = cast(edges_, is_half(compared) ? DType::float32 : compared).to(device_);
  const std::vector<double> known = as_doubles(edges_);
  const double in_unit = static_cast<double>(count()) / (known.back() - known.front());
  if (are_equal_ && count() <= kMostGuessedBins && !is_half(compared) && in_unit > 1e-30 && in_unit < 1e30) {
    run_inner(guessed_bins, {elements, edges, in_unit}, {bins});
  } else if (input.size() > 0) {
    const Array sought = cast(elements, edges.dtype()).reshape({1, input.size()});
    const Array places = Array::empty(sought.shape(), DType::int32, device_);
    order::search_lines(edges.reshape({1, edges.size()}), sought, Side::right, places);
    run_inner(searched_bins, {sought, edges, places}, {bins.reshape(sought.shape())});
  }
  return {"histogram", device_, bins,
          weights ? std::optional(terms_for(bins, *weights, sums_dtype_)) : std::nullopt, count() + 1};
}

Histogram Bins::finished(const Array& sums, const HistogramOptions& options, const Device& home) const {
  Array counts = sums.slice(0, count());
  if (options.density) {
    const Array shares = Array::empty({count()}, DType::float64);
    run_inner(densities, {counts.to(Device()), edges_}, {shares});
    counts = shares;
  }
  if (options.out.empty()) return {counts.to(home), edges_.to(home)};
  if (options.out.size() != 2)
    throw InvalidArgument("histogram: out must have an array for the counts and one for the edges");
  expect_fit_output("histogram", options.out[0], counts.shape(), counts.dtype());
  expect_fit_output("histogram", options.out[1], edges_.shape(), edges_.dtype());
  copy(options.out[0], counts);
  copy(options.out[1], edges_);
  return {options.out[0], options.out[1]};
}

}  // namespace detail::scatter

Histogram histogram(const Array& input, const HistogramOptions& options) {
  Array elements = input;
  const detail::scatter::Bins bins(input, options, [&](const Device& device) {
    return detail::scatter::extremes_of(device, elements = input.to(device));
  });
  const Array sums = Array::empty({bins.count() + 1}, bins.sums_dtype(), bins.device());
  sum_cells(bins.contributions(elements, options.weights),
            detail::is_complex(sums.dtype()) ? detail::parts_of(sums) : sums);
  return bins.finished(sums, options, detail::scatter::home_of(input, options.weights));
}

}  // namespace isokern
