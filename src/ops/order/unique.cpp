#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/plans.hpp"
#include "ops/order/staging.hpp"
#include "ops/order/words.hpp"

namespace isokern {
namespace detail::order {
namespace {

/// Whether each element differs from the one before it. All complex numbers with a NaN are alike.
template <bool kIsComplex>
TracedList differs_from_previous(std::span<const Traced> arguments) {
  const Keyed given(arguments);
  const TracedList own = given.keys_of(given[0], given[1], kIsComplex);
  const TracedList previous = given.keys_of(given[2], given[3], kIsComplex);
  if (!kIsComplex) return {own[0] != previous[0]};
  return {previous[0] == 0 && (own[1] != previous[1] || own[2] != previous[2])};
}

Array sorted_elements(const Device& device, const Array& input) {
  expect_sortable("unique", input.size());
  Array sorted = Array::empty({input.size()}, input.dtype(), device);
  for_each_group(device, flattened(input), {sorted}, [&](const Array& line, std::span<const Array> results) {
    sort_lines(device, line, {.values = results[0]});
  });
  return sorted;
}

Array starts_of_runs(const Array& sorted) {
  const int64_t size = sorted.size();
  Array flags = Array::empty({size}, DType::uint8, sorted.device());
  if (size > 0) copy(flags.slice(0, 1), Array::from<uint8_t>({1}));
  if (size <= 1) return flags;
  const Array own = sorted.slice(1, size);
  const Array previous = sorted.slice(0, size - 1);
  run_keyed(is_complex(sorted.dtype()) ? differs_from_previous<true> : differs_from_previous<false>,
            key_rule(sorted.dtype()), flags.slice(1, size), words_of(own, 0), words_of(own, 1),
            words_of(previous, 0), words_of(previous, 1));
  return flags;
}

TracedList lengths_of_runs(std::span<const Traced> given) {
  const Traced& starts = given[0];
  const Traced next = arange(starts.size()) + 1;
  return {isokern::where(next < starts.size(), starts.at_clamped({next}), given[1]) - starts};
}

}  // namespace

UniquePlan::UniquePlan(const Array& input, const UniqueOptions& options)
    : device_(choose_device(options.device, input.device(), {.work = sort_work(input, input.size(), 0)})),
      sorted_(sorted_elements(device_, input)),
      firsts_("unique", device_, starts_of_runs(sorted_)) {
  results.push_back({{firsts_.count()}, input.dtype()});
  if (options.return_inverse) results.push_back({input.shape(), DType::int64});
  if (options.return_counts) results.push_back({{firsts_.count()}, DType::int64});
}

void UniquePlan::run(const Array& input, const UniqueOptions& options, std::span<const Array> outputs) const {
  fill_on(device_, outputs[0], [&](const Array& values) {
    firsts_.take(sorted_, values);
    if (!options.return_inverse) return;
    fill_on(device_, outputs[1], [&](const Array& inverse) {
      const int64_t earlier = values.size() - 1;
      if (earlier == 0) return zero_bytes(device_, inverse.raw_data(), inverse.size_bytes());
      // Without the last value, every kind of complex NaN ends up at it.
      search_lines(values.slice(0, earlier).reshape({1, earlier}),
                   input.contiguous().reshape({1, input.size()}), Side::left,
                   inverse.reshape({1, input.size()}));
    });
  });
  if (!options.return_counts) return;
  fill_on(device_, outputs.back(), [&](const Array& counts) {
    run_inner(lengths_of_runs, {firsts_.indices(), input.size()}, {counts});
  });
}

}  // namespace detail::order

Unique unique(const Array& input, const UniqueOptions& options) {
  const detail::order::UniquePlan plan(input, options);
  const std::vector<Array> results =
      detail::order::fill_results("unique", options.out, plan.results, input,
                                  [&](std::span<const Array> outputs) { plan.run(input, options, outputs); });
  Unique found{results[0]};
  if (options.return_inverse) found.inverse = results[1];
  if (options.return_counts) found.counts = results.back();
  return found;
}

}  // namespace isokern
