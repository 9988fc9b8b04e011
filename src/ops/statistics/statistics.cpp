#include <algorithm>
#include <tuple>

#include "isokern/products.hpp"
#include "ops/fuse/growing_list.hpp"
#include "ops/fuse/trace.hpp"
#include "ops/statistics/formulas.hpp"

namespace isokern::detail {

Traced statistic_of(Statistic statistic, std::span<const Traced> arrays, const StatisticOptions& options) {
  Trace& trace = Trace::current();
  if (options.device || options.out)
    trace.graph.refuse("give device and out to the fused function, not to a call inside it");
  return trace.value_of(add_statistic(trace.graph, statistic, trace.nodes_of(arrays), options));
}

Array statistic_of(Statistic statistic, std::initializer_list<Argument> arrays,
                   const StatisticOptions& options) {
  const auto is_matrix = [](const Argument& argument) { return argument.array->rank() == 2; };
  if (statistic == Statistic::dot && std::ranges::all_of(arrays, is_matrix))
    return matmul(*arrays.begin()[0].array, *arrays.begin()[1].array,
                  {.dtype = options.dtype, .device = options.device, .out = options.out});
  const std::tuple key(statistic, options.axis.numbers(), options.dtype, options.keepdims,
                       bit_cast<uint64_t>(options.ddof), options.ord.has_value(),
                       bit_cast<uint64_t>(options.ord.value_or(0)));
  using Entry = std::pair<decltype(key), std::shared_ptr<Traces>>;
  static auto& entries = *new GrowingList<Entry>();
  const Entry& entry = entries.find_or_add([&](const Entry& known) { return known.first == key; },
                                           [&] { return Entry(key, make_traces()); });
  const auto record = [&](std::span<const Traced> values) {
    Trace& trace = Trace::current();
    return TracedList{trace.value_of(add_statistic(trace.graph, statistic, trace.nodes_of(values), options))};
  };
  return call_fused(*entry.second, record, arrays,
                    {options.device, options.out ? Arrays(*options.out) : Arrays()})[0];
}

}  // namespace isokern::detail
