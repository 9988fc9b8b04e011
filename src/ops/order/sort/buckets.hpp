#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/order/tuning.hpp"

// One pass of threads that deals a long line's items into buckets, which then fit a core's cache.
namespace isokern::detail::order {

inline constexpr int kBuckets = 256;

/// Where each bucket starts, and where the last ends.
using BucketStarts = std::array<int64_t, kBuckets + 1>;

/// Gives the items from `first` on. It may make them in `room`.
template <class Item>
using ItemSource = FunctionRef<const Item*(int64_t first, int64_t count, Item* room)>;

/// Cuts the range of a sample into equal cells, and joins those into buckets with like shares of the sample.
/// It decides speed alone.
template <class Item>
class BucketMap {
 public:
  /// Items that differ only in their `joined_bits` lowest bits share a bucket.
  BucketMap(ItemSource<Item> source, int64_t count, int joined_bits) {
    std::vector<Item> sample(std::min(count / 64, tuning::sort::kMostSamples) /
                                 tuning::sort::kSampleRunItems * tuning::sort::kSampleRunItems +
                             tuning::sort::kSampleRunItems);
    const int64_t runs = std::ssize(sample) / tuning::sort::kSampleRunItems;
    for (int64_t run = 0; run < runs; ++run) {
      Item room[tuning::sort::kSampleRunItems];
      std::copy_n(
          source((count - tuning::sort::kSampleRunItems) / runs * run, tuning::sort::kSampleRunItems, room),
          tuning::sort::kSampleRunItems, &sample[run * tuning::sort::kSampleRunItems]);
    }
    const auto [least, most] = std::ranges::minmax(sample);
    least_ = least >> joined_bits << joined_bits;
    const int cell_bits = std::bit_width(sample.size()) + 2;
    shift_ = std::max<int>(std::bit_width(above_least(most)) - cell_bits, joined_bits);
    last_ = (above_least(most) >> shift_) + 1;

    std::vector<int> hits(last_ + 2);
    for (const Item item : sample) ++hits[cell_of(item)];
    // A cell goes by its middle, so one that is heavy has a bucket to itself.
    const double scale = (kBuckets - 1) / (2 * static_cast<double>(sample.size()));
    buckets_.resize(hits.size());
    for (size_t cell = 0, before = 0; cell < hits.size(); before += hits[cell++])
      buckets_[cell] = static_cast<uint8_t>(static_cast<double>(2 * before + hits[cell]) * scale);
  }

  void look_up(const Item* items, int64_t count, uint8_t* __restrict buckets) const {
    const uint8_t* const table = buckets_.data();
    for (int64_t i = 0; i < count; ++i) buckets[i] = table[cell_of(items[i])];
  }

 private:
  using Unsigned = std::make_unsigned_t<Item>;

  Unsigned above_least(Item item) const { return static_cast<Unsigned>(item) - least_; }
  size_t cell_of(Item item) const {
    return item < least_ ? 0 : std::min(above_least(item) >> shift_, last_) + 1;
  }

  Item least_;
  int shift_;
  Unsigned last_;
  std::vector<uint8_t> buckets_;
};

/// A bucket's items keep their order.
template <class Item>
BucketStarts deal_into_buckets(int threads, ItemSource<Item> source, int64_t count, int joined_bits,
                               Item* to) {
  constexpr int64_t kCacheLineItems = 64 / sizeof(Item);
  const BucketMap<Item> map(source, count, joined_bits);
  const auto buckets = scratch<uint8_t>(Device(), count);
  std::vector<std::array<uint32_t, kBuckets>> places(2 * threads);
  const int64_t part_size = ceil_div(count, std::ssize(places));
  const auto for_each_batch = [&](const auto& visit) {
    for_each_task(threads, std::ssize(places), [&](int64_t part, int) {
      std::array<uint32_t, kBuckets> own = places[part];
      Item room[tuning::sort::kDealtItems];
      const int64_t end = std::min((part + 1) * part_size, count);
      for (int64_t first = part * part_size; first < end; first += tuning::sort::kDealtItems) {
        // One thread's part of a long line takes seconds.
        if (first / tuning::sort::kDealtItems % 1024 == 0) InterruptScope::poll();
        const int64_t size = std::min(tuning::sort::kDealtItems, end - first);
        visit(source(first, size, room), size, buckets.get() + first, own.data());
      }
      places[part] = own;
    });
  };

  for_each_batch([&](const Item* items, int64_t size, uint8_t* found, uint32_t* counts) {
    map.look_up(items, size, found);
    for (int64_t i = 0; i < size; ++i) ++counts[found[i]];
  });
  BucketStarts starts{};
  for (int bucket = 0; bucket < kBuckets; ++bucket) {
    int64_t& next = starts[bucket + 1] = starts[bucket];
    for (auto& part : places) next += std::exchange(part[bucket], next);
  }
  for_each_batch([to](const Item* items, int64_t size, const uint8_t* found, uint32_t* next) {
    for (int64_t i = 0; i < size; ++i) {
      Item* const place = to + next[found[i]]++;
      // There are more streams than the processor follows.
      __builtin_prefetch(place + kCacheLineItems, 1);
      *place = items[i];
    }
  });
  return starts;
}

}  // namespace isokern::detail::order
