#pragma once

#include <memory>
#include <utility>

#include "isokern/detail/function_ref.hpp"
#include "ops/events/grid/kernels.hpp"
#include "ops/events/recipe.hpp"

namespace isokern::detail {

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

/// What the time axis and the cells' capacity depend on.
struct Extent {
  TimeRange times;
  int64_t events = 0;
};

struct Accumulated {
  std::unique_ptr<Grid> grid;
  Survey survey;
  int64_t events = 0;
  Binning binning{};
};

/// Runs events through a Grid. Where its binning depends on their time range, the range is guessed, the
/// pass that fills the grid verifies the guess, and only a wrong guess costs a second pass.
Accumulated accumulate(const Recipe& recipe, events::Source& source, const Device& device);

/// The same for a part of a stream. `of_whole` turns the part's extent into that of the stream.
Accumulated accumulate(const Recipe& recipe, events::Source& source, const Device& device,
                       FunctionRef<Extent(const Extent&)> of_whole);

}  // namespace isokern::detail
