#include "ops/arrays/scan/shared_scan.hpp"

#include <atomic>
#include <chrono>
#include <vector>

#include "backends/cpu/spin.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

constexpr std::chrono::microseconds kSummaryPatience{tuning::scan::kSummaryPatienceUs};

class SharedScan {
 public:
  SharedScan(const ArrayOperands& operands, Layout layout, const Panel& panel, const LineBlocks& blocks)
      : operands_(operands),
        layout_(layout),
        panel_(panel),
        blocks_(blocks),
        summary_bytes_(2 * panel.lines() * itemsize(operands.dtype)),
        summaries_(summary_memory_.reserve(blocks.count() * summary_bytes_)),
        is_posted_(blocks.count()) {}

  void take_part() {
    PanelScanner scanner(operands_, layout_);
    const bool leads = arrivals_++ == 0;
    if (leads) lead(scanner);
    if (!await([&] { return is_open_.load(); })) return;
    int64_t own = next_++;
    if (!leads && own < blocks_.count()) scanner.join(panel_, opening_carry_);
    for (int64_t passed = opening_block_; own < blocks_.count(); ++passed) {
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
      if (is_last && operands_.state != nullptr) scanner.save(operands_.state);
    }
  }

  void abandon() {
    next_ = blocks_.count();
    is_abandoned_ = true;
  }

 private:
  char* summary(int64_t block) const { return summaries_ + block * summary_bytes_; }

  /// The first thread needs no summaries until another comes, which on a busy machine may be never.
  void lead(PanelScanner& scanner) {
    scanner.begin(panel_, operands_.state);
    int64_t block = 0;
    for (; block < blocks_.count() && arrivals_ == 1; ++block) {
      InterruptScope::poll();
      scanner.load(blocks_[block]);
      scanner.scan(blocks_[block + 1]);
    }
    if (block < blocks_.count()) {
      opening_carry_ = scanner.snapshot(opening_memory_);
    } else if (operands_.state != nullptr) {
      scanner.save(operands_.state);
    }
    next_ = opening_block_ = block;
    is_open_ = true;
  }

  /// These two return false if the scan was abandoned.
  template <class Ready>
  bool await(const Ready& ready) const {
    if (!spin_busily(ready, kSummaryPatience)) wait_until([&] { return ready() || is_abandoned_; });
    return !is_abandoned_;
  }

  bool skip(PanelScanner& scanner, int64_t block, int64_t own) const {
    const auto is_posted = [&] { return is_posted_[block].load(std::memory_order_acquire); };
    // In place, the block's owner may come back and overwrite it at any time.
    if (operands_.output == operands_.input || spin_busily(is_posted, kSummaryPatience)) {
      if (!await(is_posted)) return false;
      scanner.skip(summary(block), blocks_[block].size);
      return true;
    }
    Buffer buffer;
    char* found = buffer.reserve(summary_bytes_);
    scanner.load(blocks_[block]);
    scanner.summarise(found);
    scanner.skip(found, blocks_[block].size);
    scanner.load(blocks_[own]);
    return true;
  }

  alignas(64) std::atomic<int64_t> next_{0};
  alignas(64) const ArrayOperands& operands_;
  Layout layout_;
  Panel panel_;
  const LineBlocks& blocks_;
  int64_t summary_bytes_;
  Buffer summary_memory_;
  char* summaries_;
  std::vector<std::atomic<bool>> is_posted_;
  Buffer opening_memory_;
  PanelCarry opening_carry_;
  int64_t opening_block_ = 0;
  std::atomic<int> arrivals_{0};
  std::atomic<bool> is_open_{false};
  std::atomic<bool> is_abandoned_{false};
};

}  // namespace

void scan_together(int threads, const ArrayOperands& operands, Layout layout, const Panel& panel,
                   const LineBlocks& blocks) {
  SharedScan scan(operands, layout, panel, blocks);
  for_each_task(threads, threads, [&](int64_t, int) {
    try {
      scan.take_part();
    } catch (...) {
      scan.abandon();
      throw;
    }
  });
}

}  // namespace isokern::detail::tiles
