#include <cmath>

#include "core/checked_range.hpp"
#include "isokern/detail/math/gaussian.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/events/filters.hpp"
#include "isokern/random.hpp"
#include "ops/events/filters/packed_batch.hpp"
#include "ops/fuse/inner.hpp"

// jitter and drop. They use integers alone, so that WebGPU has the same bits too. Every constant decides
// bits.
namespace isokern::detail {
namespace {

/// 2^64 over the golden ratio. It spreads times over the random stream, so that events do not share an index.
constexpr uint64_t kTimeStride = 0x9E3779B97F4A7C15;

// A normal number takes 21 random bits: a sign, an interval between quantiles, and a place in that.
constexpr int kIntervalBits = 11;
constexpr int kPlaceBits = 9;
constexpr int kNormalBits = 1 + kIntervalBits + kPlaceBits;
// Fixed points.
constexpr int kQuantileFraction = 20;
constexpr int kSigmaFraction = 16;
constexpr double kLargestSigma = 1 << 24;

/// Of a normal number's magnitude. With the last at 4, the last interval has the mean of the true tail.
const std::vector<int32_t>& half_normal_quantiles() {
  static const std::vector<int32_t> table = [] {
    constexpr int kIntervals = 1 << kIntervalBits;
    std::vector<int32_t> quantiles(kIntervals + 1, 4 << kQuantileFraction);
    with_standard_floats([&] {
      for (int k = 0; k < kIntervals; ++k)
        quantiles[k] =
            static_cast<int32_t>(isokern::ndtri(0.5 + 0.5 * k / kIntervals) * (1 << kQuantileFraction));
    });
    return quantiles;
  }();
  return table;
}

/// The first four arguments are the seed, the times, the items, and what is taken from each item's rows.
template <class Word>
Traced random_word(std::span<const Traced> given) {
  const Traced &seed = given[0], &t = given[1], &item = given[2], &origins = given[3];
  const Traced row = arange(t.size()) - origins.at_clamped({item});
  return random::bits_at<Word>(seed, t.bit_cast(DType::uint64) * kTimeStride + row.bit_cast(DType::uint64));
}

Array row_origins(const PackedBatch& batch, std::string_view operation, int64_t start) {
  checked_range<int64_t>(operation, "start", start, 0, INT64_MAX / 2);
  std::vector<int64_t> origins = batch.starts();
  for (int64_t& origin : origins) origin -= start;
  return batch.table_of(origins);
}

Traced rounded_normal(const Traced& word, int which, const Traced& quantiles, const Traced& sigma) {
  const Traced bits = (word >> which * kNormalBits).astype(DType::int32);
  const Traced interval = bits >> kPlaceBits & ((1 << kIntervalBits) - 1);
  const Traced low = quantiles.at_clamped({interval});
  const Traced middle = (bits & ((1 << kPlaceBits) - 1)) * 2 + 1;
  const Traced normal = low + ((quantiles.at_clamped({interval + 1}) - low) * middle >> (kPlaceBits + 1));
  constexpr int kFraction = kQuantileFraction + kSigmaFraction;
  const Traced size = ((normal.astype(DType::int64) * sigma + (int64_t{1} << (kFraction - 1))) >> kFraction)
                          .astype(DType::int32);
  return where((bits >> (kNormalBits - 1) & 1) != 0, -size, size);
}

template <bool kMovesTimes>
TracedList jittered(std::span<const Traced> given) {
  const Traced &t = given[1], &item = given[2], &quantiles = given[4], &sigma_pixels = given[5];
  const Traced &width = given[8], &height = given[9];
  const Traced word = random_word<uint64_t>(given);
  const Traced x = given[6] + rounded_normal(word, 0, quantiles, sigma_pixels);
  const Traced y = given[7] + rounded_normal(word, 1, quantiles, sigma_pixels);
  const Traced is_on_sensor = x >= 0 && x < width && y >= 0 && y < height;
  if (!kMovesTimes) return {x, y, is_on_sensor};
  const Traced &sigma_us = given[10], &firsts = given[11], &lasts = given[12];
  const Traced delay = rounded_normal(word, 2, quantiles, sigma_us);
  const Traced time = t + delay;
  const Traced is_in_window =
      (time >= t) == (delay >= 0) && time >= firsts.at_clamped({item}) && time <= lasts.at_clamped({item});
  return {x, y, is_on_sensor && is_in_window, time};
}

int64_t fixed_sigma(std::string_view name, double sigma) {
  return static_cast<int64_t>(checked_range("jitter", name, sigma, 0.0, kLargestSigma) *
                              (1 << kSigmaFraction));
}

}  // namespace
}  // namespace isokern::detail

namespace isokern::events {

Batch jitter(const Batch& items, const Jitter& sigma, const RandomOptions& options) {
  const int64_t sigma_pixels = detail::fixed_sigma("the deviation in pixels", sigma.pixels);
  const int64_t sigma_us = detail::fixed_sigma("the deviation in microseconds", sigma.us);
  const detail::PackedBatch batch("jitter", items, options.device);
  const Array origins = detail::row_origins(batch, "jitter", options.start);
  return batch.apply([&] {
    std::vector<int64_t> firsts;
    std::vector<int64_t> lasts;
    for (int64_t item = 0; item < items.size(); ++item) {
      const Window window = items.window_of(item);
      firsts.push_back(window.t_start.value_or(INT64_MIN));
      lasts.push_back(window.t_end ? std::max(*window.t_end, INT64_MIN + 1) - 1 : INT64_MAX);
    }
    const Events& events = batch.events();
    std::vector results = {batch.new_column(DType::uint16), batch.new_column(DType::uint16),
                           batch.new_column(DType::uint8)};
    if (sigma_us > 0) results.push_back(batch.new_column(DType::int64));
    detail::run_inner(sigma_us > 0 ? detail::jittered<true> : detail::jittered<false>,
                      std::initializer_list<detail::Argument>{
                          options.seed, events.t(), batch.item_column(), origins,
                          batch.table_of(detail::half_normal_quantiles()), sigma_pixels, events.x(),
                          events.y(), events.sensor().width, events.sensor().height, sigma_us,
                          batch.table_of(firsts), batch.table_of(lasts)},
                      std::span(results));
    return detail::Filtered{.t = sigma_us > 0 ? std::optional(results[3]) : std::nullopt,
                            .x = results[0],
                            .y = results[1],
                            .keeps = results[2]};
  });
}

Batch drop(const Batch& items, double probability, const RandomOptions& options) {
  const auto dropped_words =
      static_cast<int64_t>(detail::checked_range("drop", "the probability", probability, 0.0, 1.0) * 0x1p31);
  const detail::PackedBatch batch("drop", items, options.device);
  const Array origins = detail::row_origins(batch, "drop", options.start);
  return batch.apply([&] {
    const Array keeps = batch.new_column(DType::uint8);
    detail::run_inner(
        [](std::span<const Traced> given) {
          return detail::TracedList{detail::random_word<uint32_t>(given) >> 1 >= given[4]};
        },
        {options.seed, batch.events().t(), batch.item_column(), origins, dropped_words}, {keeps});
    return detail::Filtered{.keeps = keeps};
  });
}

Events jitter(const Events& events, const Jitter& sigma, const RandomOptions& options) {
  return jitter(detail::batch_of(events), sigma, options)[0];
}

Events drop(const Events& events, double probability, const RandomOptions& options) {
  return drop(detail::batch_of(events), probability, options)[0];
}

}  // namespace isokern::events
