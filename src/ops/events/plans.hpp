#pragma once

#include <optional>

#include "isokern/events/representations.hpp"
#include "ops/events/grid_spec.hpp"
#include "ops/output.hpp"

namespace isokern::detail {

/// All that a plan knows of events.
struct EventsSpec {
  events::Sensor sensor;
  /// The windows or recordings of a batch; none for a single stream.
  std::optional<int64_t> items{};
};

EventsSpec spec_of(const events::Input& input);

bool holds_counts(DType dtype);

/// A maker that has the name and the options of a public function reads neither `device` nor `out`.
struct RepresentationPlan {
  GridSpec grid_spec;
  ArraySpec result;

  static RepresentationPlan of(GridSpec grid_spec, const EventsSpec& input, events::OutOfRange out_of_range);

  static RepresentationPlan count(const EventsSpec& input, const events::CountOptions& options);
  static RepresentationPlan polarity(const EventsSpec& input, const events::CountOptions& options);
  static RepresentationPlan voxel_grid(const EventsSpec& input, const events::VoxelOptions& options);
  static RepresentationPlan count_mask(const EventsSpec& input, const events::CountMaskOptions& options);
  static RepresentationPlan stacked_histogram(const EventsSpec& input,
                                              const events::HistogramOptions& options);
  static RepresentationPlan time_surface(const EventsSpec& input, const events::SurfaceOptions& options);
  static RepresentationPlan averaged_time_surface(const EventsSpec& input,
                                                  const events::SurfaceOptions& options);

  /// `output` shares no memory with the events.
  void run(const events::Input& input, const std::optional<Device>& device, const Array& output) const;
};

/// Brings a column, which goes by the name 't', 'x', 'y' or 'p', into the form in which Events hold it.
struct EventColumnPlan {
  char name;
  ArraySpec result;

  /// `rows` is the length of the column of times.
  EventColumnPlan(char name, const ArraySpec& column, int64_t rows);
  /// `output` is a new array on the column's device.
  void run(const Array& column, const Array& output) const;
};

}  // namespace isokern::detail
