#pragma once

#include <span>
#include <string>
#include <string_view>

#include "isokern/events/events.hpp"
#include "ops/events/plans.hpp"

// The columns of Events, which go by the names 't', 'x', 'y' and 'p'.
namespace isokern::detail {

/// Throws InvalidArgument unless `column` can stand beside the times `t`.
EventColumnPlan check_event_column(char name, const Array& column, const Array& t);

/// Whether Events would share the column.
bool is_stored_event_column(char name, const Array& column);

/// The column as Events hold it: itself, if it already is.
Array stored_event_column(char name, const Array& column);

/// Says that the event at `row`, which has `index` in its stream, is off the sensor.
std::string describe_off_sensor(const events::Events& chunk, int64_t row, int64_t index);

/// Throws InvalidArgument if the caller's output shares memory with a column.
void forbid_overlap(const Output& output, const events::Batch& items);

/// Throws InvalidArgument unless there are streams, all with one sensor and on one device.
void check_alike(std::string_view operation, std::span<const events::Events> streams);

}  // namespace isokern::detail
