#include <algorithm>
#include <array>

#include "mpi/call.hpp"
#include "ops/events/partial/cells.hpp"
#include "ops/events/rendering.hpp"
#include "ops/output.hpp"

namespace isokern::detail::distributed {
namespace {

uint64_t hash_of_time(const std::optional<int64_t>& time) { return time ? hash_of_record(*time) : 0; }

/// Parts of one window have its edges. Parts that are different windows span their events.
events::Window shared_window(Call& call, const events::Window& own) {
  const uint64_t hash = hash_of_record(
      std::array{hash_of_time(own.t_start), hash_of_time(own.t_end), hash_of_time(own.span_us)});
  return std::ranges::count(call.gather_all(std::vector{hash}), hash) == call.size() ? own : events::Window{};
}

Array accumulated(Call& call, GridSpec grid_spec, const events::Events& part, const Device& device,
                  const std::optional<Array>& out) {
  const Binning& binning = grid_spec.binning;
  Output output(grid_spec.operation, out, {grid_spec.output_channels(), binning.height, binning.width},
                grid_spec.output_dtype(), part.device());
  call.expect_alike({{"the sensor", hash_of_record(part.sensor())},
                     {"the representation or its options", hash_of_record(words_of(grid_spec, binning))},
                     {"out_of_range", grid_spec.drops_off_sensor},
                     {"t_start", hash_of_time(grid_spec.t_start)},
                     {"t_end", hash_of_time(grid_spec.t_end)}});
  Extent whole;
  const Accumulated sums = detail::accumulate(grid_spec, part, device, [&](const Extent& own) {
    whole = {};
    for (const Extent& each : call.gather_all(std::vector{own})) {
      whole.times.include(each.times);
      whole.events += each.events;
    }
    return whole;
  });
  grid_spec.binning = sums.binning;
  const Array memory = Array::empty({cell_count(sums.binning)}, DType::int64);
  const std::span cells(memory.data<int64_t>(), memory.size());
  read_cells(sums, cells);
  call.combine(cells, sums.binning.rule == Rule::latest);
  copy(output.target(), finish_cells(device.is_gpu() ? Device() : device, grid_spec, cells, whole.events));
  return std::move(output).finish();
}

}  // namespace

Array accumulate(const Ranks& ranks, Render render, const events::Events& part) {
  return Call::run(ranks, "accumulate", [&](Call& call) {
    const auto of_all = [&](const GridSpec& grid_spec, const Device& device,
                            const std::optional<Array>& out) {
      return accumulated(call, grid_spec.over(shared_window(call, part.window())), part, device, out);
    };
    return render(Rendering::with_hook(part, {of_all}));
  });
}

}  // namespace isokern::detail::distributed
