#include <algorithm>
#include <cmath>

#include "core/placement.hpp"
#include "mpi/call.hpp"
#include "ops/scatter/cell_sums.hpp"
#include "ops/scatter/plans.hpp"

namespace isokern::detail::distributed {
namespace {

uint64_t hash_of_shape(const Shape& shape) {
  return hash_of({reinterpret_cast<const char*>(shape.data()), shape.size() * sizeof(int64_t)});
}

Array sums_over_ranks(Call& call, const scatter::Contributions& given, const ArraySpec& result) {
  call.expect_alike({{"the result's dtype", static_cast<uint64_t>(result.dtype)},
                     {"the result's shape", hash_of_shape(result.shape)}});
  CellSums sums = CellSums::of(given, result);
  int64_t reach[] = {-sums.format.lowest, sums.end(), sums.format.has_specials ? 1 : 0};
  call.combine(reach, true);
  sums = sums.widened(static_cast<int>(-reach[0]), static_cast<int>(reach[1]), reach[2] != 0);
  call.combine(sums.words, false);
  return sums.rounded();
}

scatter::Extremes extremes_over_ranks(Call& call, const scatter::Extremes& own) {
  const auto [least, greatest] = own.value_or(std::pair<double, double>(INFINITY, -INFINITY));
  const std::vector<double> all = call.gather_all(std::vector{least, greatest});
  std::pair<double, double> both(INFINITY, -INFINITY);
  for (size_t k = 0; k < all.size(); k += 2) {
    if (std::isnan(all[k])) return std::pair(all[k], all[k]);
    both = {std::min(both.first, all[k]), std::max(both.second, all[k + 1])};
  }
  return both.first > both.second ? scatter::Extremes() : both;
}

}  // namespace

Array scatter_add(const Ranks& ranks, const Array& index, const Array& values, int64_t size,
                  const ScatterOptions& options) {
  return Call::run(ranks, "scatter_add", [&](Call& call) {
    const ArraySpec result =
        scatter::scattered_spec("scatter_add", spec_of(index), spec_of(values), size, options.dtype);
    const Device home = scatter::home_of(values, index);
    Output output("scatter_add", options.out, result, home);
    const scatter::Contributions given("scatter_add", choose_device(options.device, home, {}), index,
                                       scatter::terms_for(index, values, result.dtype), size);
    copy(output.target(), sums_over_ranks(call, given, result));
    return std::move(output).finish();
  });
}

Histogram histogram(const Ranks& ranks, const Array& part, const HistogramOptions& options) {
  Histogram whole;
  Call::run(ranks, "histogram", [&](Call& call) {
    call.expect_alike({{"the dtype", static_cast<uint64_t>(part.dtype())},
                       {"having a range or edges", options.range || options.bins.index() != 0},
                       {"density", options.density}});
    const scatter::Bins bins(part, options, [&](const Device& device) {
      return extremes_over_ranks(call, scatter::extremes_of(device, part));
    });
    call.expect_alike({{"the edges", hash_of(digest(bins.edges()))}});
    const Array sums = sums_over_ranks(call, bins.contributions(part, options.weights),
                                       {{bins.count() + 1}, bins.sums_dtype()});
    whole = bins.finished(sums, options, scatter::home_of(part, options.weights));
    return whole.counts;
  });
  return whole;
}

}  // namespace isokern::detail::distributed
