#include <functional>

#include "event_batches.hpp"
#include "isokern/events/filters.hpp"
#include "isokern/events/table.hpp"

namespace isokern::python {
namespace {

using events::Batch;
using OnDevice = const std::optional<Device>&;

/// A public function with its own arguments set. `table` is the array that it takes, if any.
struct EventFilter {
  std::function<Batch(const Batch&, const Array& table, OnDevice)> function;
};

/// The columns of all items, their sensor, and each item's rows.
std::tuple<nb::object, Size, nb::object> apply_filter(const EventFilter& self, const GivenBatch& given,
                                                      Given table, Given device) {
  Call call;
  const Batch items = read_batch(call, given);
  const Array operand = call.read_optional(table).value_or(Array());
  const std::optional<Device> named = device_named(device);
  events::Sensor sensor;
  std::vector<events::Rows> rows;
  nb::object columns = call.compute_several([&] {
    const Batch result = self.function(items, operand, named);
    sensor = result.sensor();
    rows = result.rows();
    return columns_of(result.stream_of(0));
  });
  return {columns, {sensor.width, sensor.height}, lend_pairs(rows)};
}

template <class Value>
EventFilter filter_with(Batch (*function)(const Batch&, Value, const events::FilterOptions&), Value value) {
  return {[=](const Batch& items, const Array&, OnDevice on) { return function(items, value, {on}); }};
}

nb::object find_hot_pixels(const GivenEvents& stream, Given rate_hz, Given device) {
  Call call;
  const events::Events whole = read_events(call, stream);
  const double rate = real(rate_hz);
  const events::FilterOptions options{device_named(device)};
  return numpy::share(call.made([&] { return events::find_hot_pixels(whole, rate, options); }));
}

}  // namespace

void bind_event_filters(nb::module_& module) {
  nb::class_<EventFilter>(module, "EventFilter").def("apply", apply_filter);
  module.def("find_hot_pixels", find_hot_pixels);
  module.def("denoise", [](Given us) { return filter_with(events::denoise, integer("filter_time_us", us)); });
  module.def("refractory",
             [](Given us) { return filter_with(events::refractory, integer("period_us", us)); });
  module.def("hot_pixels", [](Given rate_hz) { return filter_with(events::hot_pixels, real(rate_hz)); });
  module.def("downsample_by",
             [](Given factor) { return filter_with(events::downsample, integer<int>("factor", factor)); });
  module.def("downsample_to",
             [](const Size& size) { return filter_with(events::downsample, sensor_of(size)); });
  module.def("sorting_by_time", [] {
    return EventFilter{
        [](const Batch& items, const Array&, OnDevice on) { return events::sorted(items, {on}); }};
  });
  module.def("drop_pixels", [] {
    return EventFilter{[](const Batch& items, const Array& pixels, OnDevice on) {
      return events::drop_pixels(items, pixels, {on});
    }};
  });
  module.def("flip_events", [](bool x, bool y, bool p, const std::optional<std::vector<bool>>& where) {
    return EventFilter{[=](const Batch& items, const Array&, OnDevice on) {
      return events::flip(items, {x, y, p, where, on});
    }};
  });
  module.def("crop", [](const Size& size, const std::vector<int>& left, const std::vector<int>& top) {
    return EventFilter{[=, box = sensor_of(size)](const Batch& items, const Array&, OnDevice on) {
      return events::crop(items, box, {left, top, on});
    }};
  });
  module.def("remap", [](const std::optional<Size>& size) {
    const std::optional<events::Sensor> sensor = size ? std::optional(sensor_of(*size)) : std::nullopt;
    return EventFilter{[=](const Batch& items, const Array& table, OnDevice on) {
      return events::remap(items, table, {sensor, on});
    }};
  });
  module.def("jitter", [](Given pixels, Given us, Given seed, Given start) {
    return EventFilter{[sigma = events::Jitter{real(pixels), real(us)}, key = seed_of(seed),
                        first = integer("start", start)](const Batch& items, const Array&, OnDevice on) {
      return events::jitter(items, sigma, {key, first, on});
    }};
  });
  module.def("drop_events", [](Given probability, Given seed, Given start) {
    return EventFilter{[share = real(probability), key = seed_of(seed), first = integer("start", start)](
                           const Batch& items, const Array&, OnDevice on) {
      return events::drop(items, share, {key, first, on});
    }};
  });
}

}  // namespace isokern::python
