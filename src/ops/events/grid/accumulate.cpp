#include "ops/events/grid/accumulate.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "backends/dispatch.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/events/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

/// Events in memory, as a Source of one chunk.
class SingleChunk final : public events::Source {
 public:
  explicit SingleChunk(events::Events events) : events_(std::move(events)) {}

  events::Sensor sensor() const override { return events_.sensor(); }
  std::optional<events::Events> next() override {
    return std::exchange(taken_, true) ? std::nullopt : std::optional(events_);
  }
  void rewind() override { taken_ = false; }

 private:
  events::Events events_;
  bool taken_ = false;
};

template <class Body>
void for_each_chunk(events::Source& source, const Body& body) {
  source.rewind();
  while (const std::optional<events::Events> chunk = source.next()) {
    body(*chunk);
    InterruptScope::poll();
  }
}

Accumulated fill_grid(const GridSpec& grid_spec, events::Source& source, const Device& device,
                      const Binning& binning, int64_t most_events) {
  Accumulated pass{kernels_for<GridKernels>(device).make(device, binning, most_events), {}, 0, binning};
  for_each_chunk(source, [&](const events::Events& chunk) {
    if (chunk.size() == 0) return;
    const Column columns[] = {input_column(chunk.t()), input_column(chunk.x()), input_column(chunk.y()),
                              input_column(chunk.p())};
    run_pipeline(device, chunk.size(), columns, [&](const Chunk& part) {
      pass.grid->add({static_cast<const int64_t*>(part.columns[0]),
                      static_cast<const uint16_t*>(part.columns[1]),
                      static_cast<const uint16_t*>(part.columns[2]),
                      static_cast<const int8_t*>(part.columns[3]), part.count, pass.events + part.first});
    });
    pass.summary = pass.grid->summary();
    if (const int64_t index = pass.summary.first_off_sensor;
        index != INT64_MAX && !grid_spec.drops_off_sensor) {
      grid_spec.refuse_event(chunk, index - pass.events, index);
    }
    pass.events += chunk.size();
  });
  return pass;
}

/// `each` times spread over the whole, and as many first and last ones, since cameras jitter a little.
std::vector<int64_t> sample_times(const Array& times, int64_t each) {
  const int64_t count = times.size();
  if (!times.device().is_gpu()) {
    const auto* all = times.data<int64_t>();
    std::vector<int64_t> samples(3 * each);
    for (int64_t k = 0; k < each; ++k) samples[k] = all[count / each * k];
    std::copy_n(all + count - each, each, std::copy_n(all, each, samples.begin() + each));
    return samples;
  }
  const Array gathered = Array::empty({3, each}, DType::int64, times.device());
  copy(gathered.slice(0, 1), times.as_strided({1, each}, {0, count / each}));
  copy(gathered.slice(1, 3), times.as_strided({2, each}, {count - each, 1}));
  return gathered.to_vector<int64_t>();
}

/// The range of `times`, from a sample if that looks sorted. Host times are examined on `host`.
TimeRange guess_range(const Array& times, const Device& host) {
  const int64_t count = times.size();
  if (count == 0) return {};
  const int64_t each = std::min<int64_t>(count, tuning::events::kRangeSamples);
  const std::vector<int64_t> samples = sample_times(times, each);
  if (std::is_sorted(samples.begin(), samples.begin() + each)) {
    const auto [first, last] = std::ranges::minmax(samples);
    return {first, last};
  }
  const Device& there = times.device().is_gpu() ? times.device() : host;
  return kernels_for<GridKernels>(there).range(there, times.data<int64_t>(), count);
}

Binning first_plan(const GridSpec& grid_spec, events::Source& source, const Device& device,
                   FunctionRef<Extent(const Extent&)> of_whole) {
  TimeRange guess;
  if (grid_spec.needs_times()) {
    const Device host = device.is_gpu() ? Device() : device;
    for_each_chunk(source, [&](const events::Events& chunk) { guess.include(guess_range(chunk.t(), host)); });
    guess = of_whole({guess}).times;
  }
  try {
    return grid_spec.plan(guess);
  } catch (const InvalidArgument&) {
    // The fault may lie with an event that will be dropped, so look at them all before refusing.
    return grid_spec.plan({});
  }
}

Accumulated fill_verified(const GridSpec& grid_spec, events::Source& source, int64_t most_events,
                          const Device& device, FunctionRef<Extent(const Extent&)> of_whole) {
  const Binning guessed = first_plan(grid_spec, source, device, of_whole);
  Accumulated pass = fill_grid(grid_spec, source, device, guessed, most_events);
  const Extent whole = of_whole({pass.summary.times, pass.events});
  const Binning binning = grid_spec.plan(whole.times);
  grid_spec.check_capacity(binning, whole.events);
  if (binning == guessed) return pass;
  pass.grid.reset();
  return fill_grid(grid_spec, source, device, binning, most_events);
}

}  // namespace

Accumulated accumulate(const GridSpec& grid_spec, events::Source& source, const Device& device) {
  return fill_verified(grid_spec, source, INT64_MAX, device, [](const Extent& own) { return own; });
}

Accumulated accumulate(const GridSpec& grid_spec, const events::Events& events, const Device& device) {
  return accumulate(grid_spec, events, device, [](const Extent& own) { return own; });
}

Accumulated accumulate(const GridSpec& grid_spec, const events::Events& part, const Device& device,
                       FunctionRef<Extent(const Extent&)> of_whole) {
  SingleChunk source(part);
  return fill_verified(grid_spec, source, part.size(), device, of_whole);
}

}  // namespace isokern::detail
