#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>
#include <numeric>
#include <span>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/order/sort/buckets.hpp"
#include "ops/order/sort/items.hpp"
#include "ops/order/sort/kernels.hpp"
#include "ops/order/tuning.hpp"

namespace isokern::detail::order {
namespace {

SortJob part_of(const SortJob& job, int64_t first_line, int64_t lines) {
  const int64_t first = first_line * job.length;
  SortJob part = job;
  part.lines = lines;
  part.elements = static_cast<const char*>(job.elements) + first * job.bytes;
  if (job.values != nullptr) part.values = static_cast<char*>(job.values) + first * job.bytes;
  if (job.indices != nullptr) part.indices += first;
  return part;
}

/// Puts a sorted line's zeros and NaNs back as they came, since keys do not tell them apart.
void restore_bits(const SortJob& line) {
  visit_word(line.bytes, [&]<class Word>(Word) {
    const KeyRule<Word> rule = line.rule.as<Word>();
    const std::span values(static_cast<Word*>(line.values), line.length);
    const auto first_with = [&](Word key) {
      return std::ranges::lower_bound(values, key, {}, [&](Word each) { return rule.key_of(each); });
    };
    auto zeros = first_with(rule.key_of(0));
    auto beyond = first_with(rule.beyond);
    for (const Word element : std::span(static_cast<const Word*>(line.elements), line.length)) {
      if ((element & rule.magnitude) == 0) *zeros++ = element;
      if ((element & rule.magnitude) > rule.limit) *beyond++ = element;
    }
  });
}

/// For the values of a line that is long beside the range of its elements.
template <class Word>
void counting_sort(const SortJob& line, int threads) {
  constexpr int64_t kWords = int64_t{1} << 8 * sizeof(Word);
  const KeyRule<Word> rule = line.rule.as<Word>();
  const int64_t parts = std::clamp<int64_t>(line.length / (4 * kWords), 1, threads);
  const int64_t part_size = ceil_div(line.length, parts);
  std::vector<uint32_t> counts(parts * kWords);
  for_each_task(threads, parts, [&](int64_t part, int) {
    const int64_t end = std::min((part + 1) * part_size, line.length);
    for (int64_t i = part * part_size; i < end; ++i)
      ++counts[part * kWords + static_cast<const Word*>(line.elements)[i]];
  });
  std::vector<uint32_t> ends(kWords);
  bool changes_bits = false;
  for (size_t k = 0; k < counts.size(); ++k) {
    const Word key = rule.key_of(static_cast<Word>(k));
    ends[key] += counts[k];
    changes_bits |= counts[k] > 0 && rule.usual_element(key) != static_cast<Word>(k);
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  auto* values = static_cast<Word*>(line.values);
  for_each_task(threads, kBuckets, [&](int64_t task, int) {
    for (int64_t key = task * kWords / kBuckets; key < (task + 1) * kWords / kBuckets; ++key)
      std::fill(values + (key > 0 ? ends[key - 1] : 0), values + ends[key], rule.usual_element(key));
  });
  if (changes_bits) restore_bits(line);
}

/// Sorts a block of short lines, or one long line. The items are made where the results will be, if they fit
/// there, and sorted from there into spare memory.
template <class Item, bool kIsTagged>
class ItemSort {
 public:
  ItemSort(const SortJob& job, int threads)
      : job_(job), kernels_(item_kernels(job.bytes)), threads_(threads), size_(job.lines * job.length) {
    if constexpr (kIsTagged) {
      home_ = job.indices;
      tagging_ = find_tagging();
    } else {
      if (job.bytes != sizeof(Item)) wide_home_ = scratch<Item>(Device(), size_);
      home_ = wide_home_ ? wide_home_.get() : static_cast<Item*>(job.values);
    }
  }

  void run() {
    if (threads_ > 1 || job_.length > tuning::sort::kCachedLineElements) {
      const auto source = [&](int64_t first, int64_t count, Item* room) {
        return make_items(first, count, room);
      };
      sort_buckets(home_, deal_into_buckets<Item>(threads_, source, size_, tagging_.index_bits, home_), 2);
    } else {
      make_items(0, size_, home_);
      sort_runs(0, job_.lines, job_.length);
    }
    for (int64_t line = 0; changes_bits_ && line < job_.lines; ++line) restore_bits(part_of(job_, line, 1));
  }

 private:
  const char* element_at(int64_t place) const {
    return static_cast<const char*>(job_.elements) + place * job_.bytes;
  }

  Tagging find_tagging() const {
    const int64_t part_size = ceil_div(size_, threads_);
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    std::mutex mutex;
    for_each_task(threads_, ceil_div(size_, part_size), [&](int64_t part, int) {
      const int64_t first = part * part_size;
      const auto [low, high] =
          kernels_.key_range(job_.rule, element_at(first), std::min(part_size, size_ - first));
      const std::scoped_lock lock(mutex);
      least = std::min(least, low);
      most = std::max(most, high);
    });
    return {least, std::countl_zero((most - least) | 1),
            static_cast<int>(std::bit_width<uint64_t>(size_ - 1))};
  }

  const Item* make_items(int64_t first, int64_t count, Item* items) {
    if constexpr (kIsTagged) {
      kernels_.tag(job_.rule, tagging_, element_at(first), first, count, items);
    } else if (kernels_.pack(job_.rule, element_at(first), count, items) && !changes_bits_) {
      changes_bits_ = true;
    }
    return items;
  }

  BucketStarts deal_again(std::span<Item> bucket) const {
    const auto items = scratch<Item>(Device(), std::ssize(bucket));
    transfer(Device(), items.get(), Device(), bucket.data(), bucket.size_bytes());
    const auto source = [&](int64_t first, int64_t, Item*) -> const Item* { return items.get() + first; };
    return deal_into_buckets<Item>(threads_, source, std::ssize(bucket), tagging_.index_bits, bucket.data());
  }

  /// A bucket that would keep the other threads waiting is dealt again, up to `repeats` times.
  void sort_buckets(Item* items, const BucketStarts& starts, int repeats) const {
    const int64_t most = std::max(size_ / threads_, tuning::sort::kSharedLineElements);
    std::vector<std::span<Item>> buckets;
    for (int k = 0; k < kBuckets; ++k) {
      const std::span<Item> bucket(items + starts[k], items + starts[k + 1]);
      if (repeats > 0 && std::ssize(bucket) > most && !std::ranges::is_sorted(bucket)) {
        sort_buckets(bucket.data(), deal_again(bucket), repeats - 1);
      } else if (!bucket.empty()) {
        buckets.push_back(bucket);
      }
    }
    for_each_task(threads_, std::ssize(buckets), [&](int64_t k, int) {
      InterruptScope::poll();
      sort_runs(buckets[k].data() - home_, 1, std::ssize(buckets[k]));
    });
  }

  /// Sorts the lines of a block, or a bucket, and writes their results.
  void sort_runs(int64_t first, int64_t runs, int64_t length) const {
    const auto spare = scratch<Item>(Device(), runs * length);
    Item* const sorted = spare.get();
    for (int64_t start = 0; start < runs * length; start += length) {
      kernels_.sort(home_ + first + start, sorted + start, length);
      if constexpr (kIsTagged) {
        if (tagging_.lost_bits() > 0)
          settle_ties({sorted + start, sorted + start + length}, home_ + first + start);
      }
    }
    if constexpr (kIsTagged) {
      write_tagged(sorted, first, runs, length);
    } else {
      kernels_.unpack(job_.rule, sorted, runs * length, static_cast<char*>(job_.values) + first * job_.bytes);
    }
  }

  /// Items that agree in what they hold of their keys are sorted by the rest.
  void settle_ties(std::span<Item> items, Item* spare) const {
    const int index_bits = tagging_.index_bits;
    const uint64_t lost_mask = (uint64_t{1} << tagging_.lost_bits()) - 1;
    const auto agree = [index_bits](Item a, Item b) { return (a ^ b) >> index_bits == 0; };
    for (auto begin = items.begin();
         (begin = std::adjacent_find(begin, items.end(), agree)) != items.end();) {
      int64_t count = 0;
      for (; begin + count != items.end() && agree(*begin, begin[count]); ++count) {
        const uint64_t index = begin[count] & tagging_.index_mask();
        const uint64_t key = job_.rule.key_of(static_cast<const uint64_t*>(job_.elements)[index]);
        spare[count] =
            static_cast<Item>(((key - tagging_.least_key) & lost_mask) << index_bits | index) ^ INT64_MIN;
      }
      if (!std::is_sorted(spare, spare + count)) kernels_.sort(spare, &*begin, count);
      begin += count;
    }
  }

  void write_tagged(const Item* sorted, int64_t first, int64_t runs, int64_t length) const {
    const auto mask = static_cast<int64_t>(tagging_.index_mask());
    for (int64_t start = 0; start < runs * length; start += length) {
      for (int64_t i = start; i < start + length; ++i) home_[first + i] = (sorted[i] & mask) - start;
    }
    if (job_.values == nullptr) return;
    visit_word(job_.bytes, [&]<class Word>(Word) {
      std::transform(sorted, sorted + runs * length, static_cast<Word*>(job_.values) + first,
                     [mask, elements = static_cast<const Word*>(job_.elements)](Item item) {
                       return elements[item & mask];
                     });
    });
  }

  SortJob job_;
  ItemKernels kernels_;
  int threads_;
  int64_t size_;
  Tagging tagging_;
  std::shared_ptr<Item> wide_home_;
  Item* home_ = nullptr;
  std::atomic<bool> changes_bits_ = false;
};

void sort_part(const SortJob& part, int threads) {
  if (part.indices != nullptr) return ItemSort<int64_t, true>(part, threads).run();
  if (part.bytes == 8) return ItemSort<int64_t, false>(part, threads).run();
  if (part.bytes == 1 && part.length >= tuning::sort::kPackedElements)
    return counting_sort<uint8_t>(part, threads);
  if (part.bytes == 2 && part.length > 2 * tuning::sort::kSharedLineElements)
    return counting_sort<uint16_t>(part, threads);
  ItemSort<int32_t, false>(part, threads).run();
}

void sort_on_host(const Device& device, const SortJob& job) {
  const int threads = threads_for(device, job.lines * job.length, tuning::sort::kGrainElements);
  // Dealing into buckets about doubles the work, so threads share only lines that would leave most idle.
  const int64_t left_over = job.lines % threads;
  const int64_t shared =
      job.length >= tuning::sort::kSharedLineElements && 2 * left_over <= threads ? left_over : 0;
  const int64_t whole = job.lines - shared;
  const int64_t block = std::max<int64_t>(tuning::sort::kPackedElements / job.length, 1);
  for_each_task(threads, ceil_div(whole, block), [&](int64_t task, int) {
    InterruptScope::poll();
    sort_part(part_of(job, task * block, std::min(block, whole - task * block)), 1);
  });
  for (int64_t line = whole; line < job.lines; ++line)
    sort_part(part_of(job, line, 1), threads_for(device, job.length, tuning::sort::kGrainElements));
}

}  // namespace

SortKernels SortKernels::cpu() { return {sort_on_host}; }

}  // namespace isokern::detail::order
