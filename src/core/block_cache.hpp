#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace isokern::detail {

/// Keeps released blocks of memory for reuse, up to a budget; the oldest go first.
class BlockCache {
 public:
  using Allocate = std::function<std::shared_ptr<void>(int64_t bytes)>;

  BlockCache(Allocate allocate, int64_t budget_bytes)
      : allocate_(std::move(allocate)), budget_bytes_(budget_bytes) {}

  /// A block of at least `bytes` that returns here with its last reference.
  std::shared_ptr<void> take(int64_t bytes);

  void clear();

 private:
  struct Block {
    std::shared_ptr<void> memory;
    int64_t bytes = 0;
  };

  Block find_or_allocate(int64_t bytes);
  std::shared_ptr<void> allocate_making_room(int64_t bytes);
  void keep(Block block);

  Allocate allocate_;
  int64_t budget_bytes_;
  int64_t kept_bytes_ = 0;
  std::mutex mutex_;
  std::deque<Block> kept_;
};

}  // namespace isokern::detail
