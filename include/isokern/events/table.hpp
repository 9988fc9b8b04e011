#pragma once

#include <cstdint>
#include <optional>

#include "isokern/events/batch.hpp"

#pragma GCC visibility push(default)

// Events as a table. Results are new events, where the given ones are. They keep the window, unless their
// times are replaced.
namespace isokern::events {

struct TableOptions {
  std::optional<Device> device{};
};

/// The rows at which a vector of the events' length is not zero.
Events compress(const Array& mask, const Events& events, const TableOptions& options = {});

/// The rows that a vector of integers names. A negative index counts from the end.
Events take(const Events& events, const Array& indices, const TableOptions& options = {});

/// In the order of time. Events of one time keep their order.
Events sorted(const Events& events, const TableOptions& options = {});
/// Each item alone.
Batch sorted(const Batch& items, const TableOptions& options = {});

/// What replace() changes. Columns are as in the constructor of Events.
struct Replacement {
  std::optional<Array> t{};
  std::optional<Array> x{};
  std::optional<Array> y{};
  std::optional<Array> p{};
  std::optional<Sensor> sensor{};
};

/// The other columns are shared.
Events replace(const Events& events, const Replacement& replacement);

/// tonic's records, as host uint8 of shape (events, 13): int16 x and y, int64 t, and bool p, with no padding.
/// Throws InvalidArgument for a coordinate above 32767.
Array to_array(const Events& events);

}  // namespace isokern::events

#pragma GCC visibility pop
