#include <fmt/format.h>

#include <array>
#include <bit>

#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/plans.hpp"
#include "ops/order/staging.hpp"
#include "ops/order/tuning.hpp"
#include "ops/order/words.hpp"

namespace isokern {
namespace detail::order {
namespace {

Traced precedes(const TracedList& keys, const TracedList& others) {
  Traced is_less = keys.back() < others.back();
  for (size_t k = keys.size() - 1; k-- > 0;)
    is_less = keys[k] < others[k] || (keys[k] == others[k] && is_less);
  return is_less;
}

/// Counts the elements that come before each value, from the count's highest bit down.
template <bool kIsComplex, Side kSide>
TracedList count_earlier(std::span<const Traced> arguments) {
  const Keyed given(arguments);
  const Traced& bits = given[4];
  const TracedList keys = given.keys_of(given[2], given[3], kIsComplex);
  const Traced line = line_numbers(given[2]);
  const Traced length = given[0].extent(1);
  const auto refine = [&](const Traced& turn, const Traced& count) {
    const Traced more = count + (1 << (bits - 1 - turn));
    const Traced real = given[0].at_clamped({line, more - 1});
    const TracedList probed =
        given.keys_of(real, kIsComplex ? given[1].at_clamped({line, more - 1}) : real, kIsComplex);
    const Traced is_earlier = kSide == Side::left ? precedes(probed, keys) : !precedes(keys, probed);
    return isokern::where(more <= length && is_earlier, more, count);
  };
  return {fori_loop(0, bits, refine, given[2].astype(DType::int64) * 0)};
}

}  // namespace

void search_lines(const Array& sorted, const Array& values, Side side, const Array& places) {
  constexpr std::array<InnerFunction, 4> kSearches = {
      count_earlier<false, Side::left>, count_earlier<false, Side::right>, count_earlier<true, Side::left>,
      count_earlier<true, Side::right>};
  run_keyed(kSearches.at(2 * is_complex(sorted.dtype()) + (side == Side::right)), key_rule(sorted.dtype()),
            places, words_of(sorted, 0), words_of(sorted, 1), words_of(values, 0), words_of(values, 1),
            std::bit_width<uint64_t>(sorted.shape()[1]));
}

SearchPlan::SearchPlan(const ArraySpec& sorted, const ArraySpec& values)
    : result{values.shape, DType::int64} {
  if (sorted.rank() == 1) return;
  throw InvalidArgument(fmt::format("searchsorted: the sorted array must be a vector, not of shape {}",
                                    format_shape(sorted.shape)));
}

void SearchPlan::run(const Array& sorted, const Array& values, const SearchOptions& options,
                     const Array& output) const {
  const auto probes = static_cast<double>(values.size() * std::bit_width<uint64_t>(sorted.size()));
  const int64_t bytes = sorted.size_bytes() + values.size_bytes() + output.size_bytes();
  const Device device = choose_device(options.device, home_of(sorted, values),
                                      {.work = {bytes, probes * tuning::order::kProbeNs, bytes}});
  const DType common = result_type(sorted.dtype(), values.dtype());
  const auto as_line = [&](const Array& array) {
    if (is_complex(array.dtype()) == is_complex(common))
      return cast(array, common).reshape({1, array.size()});
    const Array line = Array::zeros({1, array.size()}, common, array.device());
    copy(words_of(line), words_of(cast(array, part_dtype(common)).reshape(line.shape())));
    return line;
  };
  fill_on(device, output, [&](const Array& places) {
    if (sorted.size() == 0) return zero_bytes(device, places.raw_data(), places.size_bytes());
    search_lines(as_line(sorted), as_line(values), options.side, places.reshape({1, places.size()}));
  });
}

}  // namespace detail::order

Side parse_side(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"left", "right"};
  return detail::parse_choice<Side>("side", name, kNames);
}

Array searchsorted(const Array& sorted, const Array& values, const SearchOptions& options) {
  const detail::order::SearchPlan plan(detail::spec_of(sorted), detail::spec_of(values));
  detail::Output output("searchsorted", options.out, plan.result, detail::order::home_of(sorted, values));
  output.forbid_overlap(sorted);
  output.forbid_overlap(values);
  plan.run(sorted, values, options, output.target());
  return std::move(output).finish();
}

}  // namespace isokern
