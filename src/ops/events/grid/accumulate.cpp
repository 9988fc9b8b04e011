#include "ops/events/grid/accumulate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/dispatch.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

template <class Body>
void for_each_chunk(events::Source& source, const Body& body) {
  source.rewind();
  while (const std::optional<events::Events> chunk = source.next()) {
    body(*chunk);
    InterruptScope::poll();
  }
}

[[noreturn]] void refuse_event(std::string_view operation, const events::Events& chunk, int64_t row,
                               int64_t index) {
  const auto coordinate = [&](const Array& column) {
    const auto value = column.slice(row, row + 1).item<uint16_t>();
    return value == UINT16_MAX ? std::string("negative or above 65534") : std::to_string(value);
  };
  throw InvalidArgument(
      fmt::format("{}: event {} (x {}, y {}) is off the {}x{} sensor; give the right size, or drop events "
                  "that are out of range",
                  operation, index, coordinate(chunk.x()), coordinate(chunk.y()), chunk.sensor().width,
                  chunk.sensor().height));
}

struct Pass {
  std::unique_ptr<Grid> grid;
  Survey survey;
  int64_t events = 0;
};

Pass fill_grid(const Accumulation& job, const Binning& binning) {
  Pass pass{kernels_for<GridKernels>(job.device).make(job.device, binning), {}};
  for_each_chunk(job.source, [&](const events::Events& chunk) {
    if (chunk.size() == 0) return;
    const Column columns[] = {input_column(chunk.t()), input_column(chunk.x()), input_column(chunk.y()),
                              input_column(chunk.p())};
    run_pipeline(job.device, chunk.size(), columns, [&](const Chunk& part) {
      pass.grid->add({static_cast<const int64_t*>(part.columns[0]),
                      static_cast<const uint16_t*>(part.columns[1]),
                      static_cast<const uint16_t*>(part.columns[2]),
                      static_cast<const uint8_t*>(part.columns[3]), part.count, pass.events + part.first});
    });
    pass.survey = pass.grid->survey();
    if (const int64_t index = pass.survey.first_off_sensor; index != INT64_MAX && !job.drops_off_sensor) {
      refuse_event(job.operation, chunk, index - pass.events, index);
    }
    pass.events += chunk.size();
  });
  return pass;
}

/// The range of `times`, from a sample if that looks sorted. Host times are examined on `host`.
TimeRange guess_range(const Array& times, const Device& host) {
  const int64_t count = times.size();
  if (count == 0) return {};
  // Times spread over the whole, and the first and last ones too, since cameras jitter a little.
  const int64_t each = std::min<int64_t>(count, 128);
  const auto view = [&](Shape shape, Shape strides) {
    return Array::wrap(times.raw_data(), std::move(shape), DType::int64, times.device(), std::move(strides));
  };
  const Array gathered = Array::empty({3, each}, DType::int64, times.device());
  copy(gathered.slice(0, 1), view({1, each}, {0, count / each}));
  copy(gathered.slice(1, 3), view({2, each}, {count - each, 1}));
  const std::vector<int64_t> samples = gathered.to_vector<int64_t>();
  if (std::is_sorted(samples.begin(), samples.begin() + each)) {
    const auto [first, last] = std::ranges::minmax(samples);
    return {first, last};
  }
  const Device& there = times.device().is_gpu() ? times.device() : host;
  return kernels_for<GridKernels>(there).range(there, times.data<int64_t>(), count);
}

Binning first_plan(const Accumulation& job) {
  TimeRange guess;
  if (job.needs_times) {
    const Device host = job.device.is_gpu() ? Device() : job.device;
    for_each_chunk(job.source,
                   [&](const events::Events& chunk) { guess.include(guess_range(chunk.t(), host)); });
  }
  try {
    return job.plan(guess);
  } catch (const InvalidArgument&) {
    // The fault may lie with an event that will be dropped, so survey them before refusing.
    return job.plan({});
  }
}

}  // namespace

Accumulation::Result Accumulation::run() const {
  const Binning guessed = first_plan(*this);
  Pass pass = fill_grid(*this, guessed);
  const Binning binning = plan(pass.survey.times);
  if (pass.events > INT64_MAX / binning.span) {
    throw InvalidArgument(
        fmt::format("{}: {} events over {} us could overflow a cell's 64 bits; use a shorter time span",
                    operation, pass.events, binning.span));
  }
  if (binning != guessed) {
    pass.grid.reset();
    pass = fill_grid(*this, binning);
  }
  return {std::move(pass.grid), pass.events};
}

}  // namespace isokern::detail
