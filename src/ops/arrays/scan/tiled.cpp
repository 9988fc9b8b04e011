#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <vector>

#include "backends/cpu/spin.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/arrays/scan/panel_scanner.hpp"

// Cuts a scan on the CPU into tiles, and deals them to threads.
namespace isokern::detail::tiles {
namespace {

// The fewest bytes for which another thread pays.
constexpr int64_t kScanGrainBytes = 64 << 10;
// A tile stays in the second cache; one of short lines, which is turned round twice, in the first.
constexpr int64_t kScanTileBytes = 64 << 10;
constexpr int64_t kShortLinesTileBytes = 16 << 10;
// Shorter lines are turned into columns, and narrower columns into rows.
constexpr int64_t kShortestScannedRow = 48;
constexpr int64_t kNarrowestColumnsBytes = 32;
// A tile that is turned round has runs of at least so many elements on both sides.
constexpr int64_t kTurnedRun = 64;
// Any other has at least the rows of two groups, and columns need not be cut narrower than this for threads.
constexpr int64_t kFewestRows = 16;
constexpr int64_t kSharedWidthBytes = 1024;
// After this long, the thread that owes a block's summary has most likely lost its core.
constexpr std::chrono::microseconds kPatience{30};

struct ScanTiling {
  Layout layout = Layout::columns;
  PanelWish wish{};
  int64_t capacity;

  ScanTiling(const ArrayOperands& operands, int threads)
      : capacity(kScanTileBytes / itemsize(operands.dtype)) {
    const Walk& lines = operands.lines;
    const Walk::Axis& along = operands.along.axes[0];
    const int64_t bytes = itemsize(operands.dtype);
    const auto is_nearer = [&](const Walk::Axis& axis, Side side) {
      return distance(axis, side) < distance(along, side);
    };
    const auto is_wide = [&](int axis) { return lines.axes[axis].extent * bytes >= kNarrowestColumnsBytes; };
    const int read = nearest_axis(lines, kInput);
    const int written = nearest_axis(lines, kOutput);
    const bool writes_across = is_nearer(lines.axes[written], kOutput);
    wish = {writes_across ? written : read, 1, along.extent, true};
    if (writes_across && is_wide(written)) {
      wish.lines =
          capacity / std::min(along.extent, is_nearer(lines.axes[read], kInput) ? kFewestRows : kTurnedRun);
    } else if (along.extent < kShortestScannedRow && is_wide(longest_axis(lines))) {
      capacity = kShortLinesTileBytes / bytes;
      wish.lanes_axis = is_wide(read) ? read : longest_axis(lines);
      wish.lines = capacity / along.extent;
    } else {
      layout = Layout::rows;
      for (const Walk::Axis& axis : lines.axes)
        wish.lines *= is_nearer(axis, kInput) || is_nearer(axis, kOutput) ? axis.extent : 1;
      wish.lines = std::max(std::min(wish.lines, kTurnedRun), capacity / along.extent);
      return;
    }
    wish.lines = std::min({wish.lines, capacity / kFewestRows,
                           std::max(ceil_div(lines.count(), threads), kSharedWidthBytes / bytes)});
  }

  int64_t tile_length(const Panel& panel) const {
    const int64_t most = std::max(capacity / panel.lines(), kFewestRows);
    return wish.length <= most + most / 2 ? std::bit_ceil<uint64_t>(wish.length)
                                          : std::bit_floor<uint64_t>(most);
  }
};

/// A line's tiles. A line that a later call continues must end with whole blocks.
class LineBlocks {
 public:
  LineBlocks(const ArrayOperands& operands, int64_t largest)
      : length_(operands.along.count()),
        cover_{operands.position,
               operands.state != nullptr ? operands.position + length_ : ceil_div(length_, largest) * largest,
               largest},
        count_(cover_.count()) {}

  int64_t count() const { return count_; }

  /// Empty past the end.
  Block operator[](int64_t index) const {
    if (index >= count_) return {};
    const Block block = cover_[index];
    return {block.offset, std::min(block.size, length_ - block.offset)};
  }

 private:
  int64_t length_;
  BlockCover cover_;
  int64_t count_;
};

/// Threads that scan one panel together. Each claims a block, posts its summary, skips the blocks before it
/// by theirs, and scans it from the cache. So memory is read once, and nobody waits for more than a summary.
class SharedScan {
 public:
  SharedScan(const ArrayOperands& operands, const Panel& panel, const LineBlocks& blocks, void* end_state)
      : operands_(operands),
        panel_(panel),
        blocks_(blocks),
        end_state_(end_state),
        summary_bytes_(2 * panel.lines() * itemsize(operands.dtype)),
        summaries_(board_.reserve(blocks.count() * summary_bytes_)),
        is_posted_(blocks.count()) {}

  void take_part(Layout layout) {
    int64_t own = next_++;
    if (own >= blocks_.count()) return;
    PanelScanner scanner(operands_, layout);
    scanner.begin(panel_, operands_.state);
    for (int64_t passed = 0; own < blocks_.count(); ++passed) {
      InterruptScope::poll();
      const bool is_last = own + 1 == blocks_.count();
      scanner.load(blocks_[own]);
      if (!is_last) scanner.summarise(summary(own));
      is_posted_[own].store(true, std::memory_order_release);
      for (; passed < own; ++passed) {
        if (!skip(scanner, passed, own)) return;
      }
      own = next_++;
      scanner.scan(blocks_[own]);
      if (is_last && end_state_ != nullptr) scanner.save(end_state_);
    }
  }

  void abandon() {
    next_ = blocks_.count();
    is_abandoned_ = true;
  }

 private:
  char* summary(int64_t block) const { return summaries_ + block * summary_bytes_; }

  /// False if the scan was abandoned.
  bool skip(PanelScanner& scanner, int64_t block, int64_t own) const {
    const auto is_posted = [&] { return is_posted_[block].load(std::memory_order_acquire); };
    if (!spin_busily(is_posted, kPatience) && operands_.output != operands_.input) {
      Buffer buffer;
      char* found = buffer.reserve(summary_bytes_);
      scanner.load(blocks_[block]);
      scanner.summarise(found);
      scanner.skip(found, blocks_[block].size);
      scanner.load(blocks_[own]);
      return true;
    }
    // In place, the block's owner may be overwriting it.
    wait_until([&] { return is_posted() || is_abandoned_; });
    if (is_abandoned_) return false;
    scanner.skip(summary(block), blocks_[block].size);
    return true;
  }

  const ArrayOperands& operands_;
  Panel panel_;
  const LineBlocks& blocks_;
  void* end_state_;
  int64_t summary_bytes_;
  Buffer board_;
  char* summaries_;
  std::vector<std::atomic<bool>> is_posted_;
  std::atomic<bool> is_abandoned_{false};
  alignas(64) std::atomic<int64_t> next_{0};
};

void scan_together(int threads, ArrayOperands operands, Layout layout, const Panel& panel,
                   const LineBlocks& blocks) {
  // A thread that comes late must still find the state at the start.
  void* end_state = operands.state;
  Carry<Segmented<Add<double>>::Value> start_state;
  if (end_state != nullptr) operands.state = std::memcpy(&start_state, end_state, sizeof(start_state));
  SharedScan scan(operands, panel, blocks, end_state);
  for_each_task(threads, threads, [&](int64_t, int) {
    try {
      scan.take_part(layout);
    } catch (...) {
      scan.abandon();
      throw;
    }
  });
}

/// Sharing a panel costs about a quarter more work, but leaves no thread idle if it has enough blocks.
bool shares_panels(int threads, int64_t panels, int64_t blocks) {
  const int64_t apart = ceil_div(panels, threads) * blocks;
  const int64_t together = panels * (ceil_div(blocks, threads) + 1);
  return threads > 1 && together + together / 4 < apart;
}

void scan_on_cpu(const Device& device, const ArrayOperands& operands) {
  const int64_t size = operands.lines.count() * operands.along.count();
  const int threads = threads_for(device, size, kScanGrainBytes / itemsize(operands.dtype));
  const ScanTiling tiling(operands, threads);
  const PanelGrid grid(operands.lines, tiling.wish);
  const LineBlocks blocks(operands, tiling.tile_length(grid.largest()));
  if (shares_panels(threads, grid.count(), blocks.count())) {
    for (int64_t index = 0; index < grid.count(); ++index) {
      InterruptScope::poll();
      scan_together(threads, operands, tiling.layout, grid[index], blocks);
    }
    return;
  }
  share_tasks(threads, grid.count(), [&](Claims& claims) {
    PanelScanner scanner(operands, tiling.layout);
    while (const auto index = claims.next()) {
      scanner.begin(grid[*index], operands.state);
      for (int64_t block = 0; block < blocks.count(); ++block) {
        if (block > 0) InterruptScope::poll();
        scanner.load(blocks[block]);
        scanner.scan(blocks[block + 1]);
      }
      if (operands.state != nullptr) scanner.save(operands.state);
    }
  });
}

}  // namespace
}  // namespace isokern::detail::tiles

namespace isokern::detail {

ScanKernels ScanKernels::cpu() { return {{tiles::scan_on_cpu, true}}; }

}  // namespace isokern::detail
