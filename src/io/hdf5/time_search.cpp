#include "io/hdf5/time_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/process_local.hpp"
#include "isokern/detail/portability.hpp"

namespace isokern::detail::hdf5 {
namespace {

constexpr int64_t kBlockRows = 1 << 14;
/// Up to here, reading every time costs about as much as sampling them.
constexpr int64_t kMostRowsReadThrough = 1 << 22;
constexpr int64_t kSampledBlocks = 32;
constexpr size_t kMostRememberedBlocks = 1 << 20;
constexpr size_t kMostRememberedFiles = 1 << 12;

/// How far time goes back from `before` to `after`.
uint64_t fall(int64_t before, int64_t after) {
  return before > after ? static_cast<uint64_t>(before) - static_cast<uint64_t>(after) : 0;
}

struct BlockRange {
  int64_t first;
  int64_t end;
};

struct Block {
  /// Empty until the block has been read.
  Span times;
  uint64_t largest_fall = 0;
};

/// What is known of a table's times.
struct TimeIndex {
  OrderClaim claim;
  std::vector<Block> blocks;
};

/// They outlive their readers, because a data loader opens a file again for each range.
class TimeIndexes {
 public:
  std::optional<TimeIndex> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = time_indexes_.find(key);
    return found != time_indexes_.end() ? std::optional(found->second) : std::nullopt;
  }

  void keep(const std::string& key, TimeIndex time_index) {
    const std::scoped_lock lock(mutex_);
    if (!time_indexes_.contains(key)) {
      if (blocks_ > kMostRememberedBlocks || time_indexes_.size() > kMostRememberedFiles) {
        time_indexes_.clear();
        blocks_ = 0;
      }
      blocks_ += time_index.blocks.size();
    }
    time_indexes_[key] = std::move(time_index);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, TimeIndex> time_indexes_;
  size_t blocks_ = 0;
};

class Search {
 public:
  Search(const EventTable& table, TimeIndex& time_index, std::optional<int64_t> start,
         std::optional<int64_t> end)
      : table_(table),
        claim_(time_index.claim),
        blocks_(time_index.blocks),
        start_(start.value_or(INT64_MIN)),
        end_(end) {}

  std::optional<FoundRuns> run() {
    if (claim_.trust == Trust::none) return {};
    const BlockRange candidates = bisect();
    if (claim_.trust == Trust::proven || holds_up(candidates)) return rows_in(candidates);
    claim_.trust = Trust::none;
    return {};
  }

 private:
  /// Reads the times of those blocks that are not known yet.
  void read_blocks(int64_t first, int64_t end) {
    constexpr int64_t kBlocksAtOnce = 8;
    const auto is_unknown = [&](int64_t block) { return block < end && blocks_[block].times.is_empty(); };
    for (int64_t block = first; block < end; ++block) {
      if (!is_unknown(block)) continue;
      int64_t count = 1;
      while (count < kBlocksAtOnce && is_unknown(block + count)) ++count;
      const int64_t end_row = std::min((block + count) * kBlockRows, table_.rows());
      buffer_.truncate(0);
      table_.append_times(buffer_, block * kBlockRows, end_row);
      const std::span<const int64_t> times(buffer_.rows().t, buffer_.size());
      for (size_t row = 0; row < times.size(); row += kBlockRows)
        blocks_[block + row / kBlockRows] =
            summary_of(times.subspan(row, std::min<size_t>(kBlockRows, times.size() - row)));
    }
  }

  static Block summary_of(std::span<const int64_t> times) {
    Block block;
    for (const int64_t time : times) {
      block.times.include({time, time});
      block.largest_fall = std::max(block.largest_fall, fall(block.times.last, time));
    }
    return block;
  }

  Span times_of(int64_t block) {
    read_blocks(block, block + 1);
    return blocks_[block].times;
  }

  /// The first block from `low` on whose times are not `too_early`.
  template <class Condition>
  int64_t first_block(int64_t low, const Condition& too_early) {
    for (int64_t high = std::ssize(blocks_); low < high;) {
      const int64_t middle = low + (high - low) / 2;
      if (too_early(times_of(middle))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// The blocks that may hold the range, if the claim is true.
  BlockRange bisect() {
    const int64_t first =
        first_block(0, [&](Span times) { return fall(start_, times.last) > claim_.jitter_us; });
    return {first, first_block(first, [&](Span times) {
              return !end_ || fall(times.first, *end_) <= claim_.jitter_us;
            })};
  }

  /// Whether the claim fits the blocks that would be read, and samples of the rest.
  bool holds_up(BlockRange candidates) {
    const int64_t last = std::ssize(blocks_) - 1;
    if (fall(times_of(last).last, times_of(0).first) > claim_.longest_us) return false;
    // Such a range is refused with the recording's times, which must be exact.
    if (start_ > times_of(last).last || (end_ && *end_ <= times_of(0).first)) return false;
    for (int64_t sample = 1; sample < kSampledBlocks; ++sample) times_of(last * sample / kSampledBlocks);
    read_blocks(candidates.first, candidates.end);
    Span before;
    return std::ranges::all_of(blocks_, [&](const Block& block) {
      const uint64_t largest_fall = std::max(block.largest_fall, fall(before.last, block.times.first));
      before.include(block.times);
      return largest_fall <= claim_.jitter_us;
    });
  }

  FoundRuns rows_in(BlockRange candidates) {
    FoundRuns found{{}, times_of(0)};
    found.times.include(times_of(std::ssize(blocks_) - 1));
    for (const Block& block : blocks_) found.times.include(block.times);
    for (int64_t block = candidates.first; block < candidates.end; ++block) {
      const Span times = blocks_[block].times;
      if (!times.is_empty() && (times.last < start_ || (end_ && times.first >= *end_))) continue;
      const Span rows{block * kBlockRows, std::min((block + 1) * kBlockRows, table_.rows()) - 1};
      if (found.runs.empty() || found.runs.back().rows.last + 1 != rows.first)
        found.runs.push_back({{rows.first}, rows});
      found.runs.back().rows.include(rows);
    }
    return found;
  }

  const EventTable& table_;
  OrderClaim& claim_;
  std::vector<Block>& blocks_;
  int64_t start_;
  std::optional<int64_t> end_;
  EventBuffer buffer_{0};
};

TimeIndex new_time_index(const EventTable& table) {
  OrderClaim claim = find_order_claim(table);
  if (claim.trust == Trust::stated && table.rows() <= kMostRowsReadThrough) claim.trust = Trust::none;
  return {claim, std::vector<Block>(ceil_div(table.rows(), kBlockRows))};
}

}  // namespace

std::optional<FoundRuns> search(const EventTable& table, std::optional<int64_t> t_start,
                                std::optional<int64_t> t_end) {
  if (table.rows() == 0) return {};
  const Dataset& times = table.parts[kT];
  const std::string key =
      fmt::format("{} {} {} {} {}", times.version.value_or(""), table.offsets[kT],
                  table.rules.time_unit.value_or(-1), table.rules.time_offset, times.path);
  auto& time_indexes = process_local<TimeIndexes>();
  std::optional<TimeIndex> time_index = time_indexes.find(key);
  if (!time_index) time_index = new_time_index(table);
  std::optional<FoundRuns> found = Search(table, *time_index, t_start, t_end).run();
  if (times.version) time_indexes.keep(key, std::move(*time_index));
  return found;
}

}  // namespace isokern::detail::hdf5
