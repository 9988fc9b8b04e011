#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "isokern/events/batch.hpp"

#pragma GCC visibility push(default)

// Filters and augmentations, with the same bits on each back end. They give new events, where the given ones
// are, in their order and with their window. Item k of a batch has the bits of the call on that item alone.
// An event off the sensor throws InvalidArgument, except in `crop`.
namespace isokern::events {

struct FilterOptions {
  std::optional<Device> device{};
};

/// tonic's Denoise: keeps an event if one of its four neighbours fired less than `filter_time_us` before it.
/// As there, a pixel that has not fired yet counts as having fired at time 0.
Events denoise(const Events& events, int64_t filter_time_us, const FilterOptions& options = {});
Batch denoise(const Batch& items, int64_t filter_time_us, const FilterOptions& options = {});

/// tonic's RefractoryPeriod: keeps an event if its pixel last fired, kept or not, more than `period_us`
/// before it. As there, a pixel's first event is kept if its time is above 0.
Events refractory(const Events& events, int64_t period_us, const FilterOptions& options = {});
Batch refractory(const Batch& items, int64_t period_us, const FilterOptions& options = {});

/// One of those two for a stream that comes in chunks, with the result of one call on all of it. A copy goes
/// on from the same point.
class StreamFilter {
 public:
  static StreamFilter denoise(Sensor sensor, int64_t filter_time_us, const FilterOptions& options = {});
  static StreamFilter refractory(Sensor sensor, int64_t period_us, const FilterOptions& options = {});

  Events operator()(const Events& chunk);

 private:
  StreamFilter(bool denoises, Sensor sensor, int64_t duration_us, const FilterOptions& options);

  bool denoises_;
  Sensor sensor_;
  int64_t duration_us_;
  FilterOptions options_;
  std::vector<int64_t> latest_;
};

/// Drops the events of pixels that fire more than once, and more than `rate_hz` times a second between the
/// oldest and the newest of all events.
Events hot_pixels(const Events& events, double rate_hz, const FilterOptions& options = {});
Batch hot_pixels(const Batch& items, double rate_hz, const FilterOptions& options = {});

/// Those pixels, as host int64 of shape (pixels, 2): x and y, row by row.
Array find_hot_pixels(const Events& events, double rate_hz, const FilterOptions& options = {});
Array find_hot_pixels(Source& source, double rate_hz, const FilterOptions& options = {});

/// Drops the events of the pixels that integers of shape (pixels, 2) name.
Events drop_pixels(const Events& events, const Array& pixels, const FilterOptions& options = {});
Batch drop_pixels(const Batch& items, const Array& pixels, const FilterOptions& options = {});

struct FlipOptions {
  bool x = false;  ///< Left and right.
  bool y = false;  ///< Top and bottom.
  bool p = false;  ///< ON and OFF.
  /// For each item, whether it is flipped. All are, unless given.
  std::optional<std::vector<bool>> where{};
  std::optional<Device> device{};
};

Events flip(const Events& events, const FlipOptions& options);
Batch flip(const Batch& items, const FlipOptions& options);

struct CropOptions {
  /// One for all items, or one for each. The box lies within the sensor.
  std::vector<int> left{0};
  std::vector<int> top{0};
  std::optional<Device> device{};
};

/// The events in a box, which becomes their sensor.
Events crop(const Events& events, Sensor size, const CropOptions& options = {});
Batch crop(const Batch& items, Sensor size, const CropOptions& options = {});

/// Divides the coordinates by `factor` and rounds down. The sensor's sides are divided and rounded up.
Events downsample(const Events& events, int factor, const FilterOptions& options = {});
Batch downsample(const Batch& items, int factor, const FilterOptions& options = {});

/// To a sensor that is no larger: x becomes x * size.width / width, rounded down, and y likewise.
Events downsample(const Events& events, Sensor size, const FilterOptions& options = {});
Batch downsample(const Batch& items, Sensor size, const FilterOptions& options = {});

struct RemapOptions {
  /// The new sensor, which is the old one unless given.
  std::optional<Sensor> size{};
  std::optional<Device> device{};
};

/// `table` is of shape (height, width, 2), as DSEC's `rectify_map`, and holds each pixel's new x and y.
/// Those are rounded to the nearest, halves to even. Events that go off the sensor, or to NaN, are dropped.
Events remap(const Events& events, const Array& table, const RemapOptions& options = {});
Batch remap(const Batch& items, const Array& table, const RemapOptions& options = {});

/// An event's random numbers depend on the seed, its time, and its row in its item.
struct RandomOptions {
  uint64_t seed = 1;
  /// The first event's row, for a stream that comes in chunks.
  int64_t start = 0;
  std::optional<Device> device{};
};

/// Standard deviations, from 0 to 2^24.
struct Jitter {
  double pixels = 0;
  double us = 0;
};

/// Moves x, y and t by independent normal numbers, which are cut at four deviations and rounded. Events that
/// leave the sensor or their window are dropped. The rest are not sorted again.
Events jitter(const Events& events, const Jitter& sigma, const RandomOptions& options = {});
Batch jitter(const Batch& items, const Jitter& sigma, const RandomOptions& options = {});

/// Drops each event with this probability.
Events drop(const Events& events, double probability, const RandomOptions& options = {});
Batch drop(const Batch& items, double probability, const RandomOptions& options = {});

}  // namespace isokern::events

#pragma GCC visibility pop
