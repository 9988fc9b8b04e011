#include "core/block_cache.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/platform.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr size_t kMostBlocks = 256;

// Eight sizes to a doubling: similar requests share blocks, and at most an eighth is wasted.
int64_t size_class(int64_t bytes) {
  const auto step = std::max<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(bytes)) / 8, 4096);
  return std::max<int64_t>(ceil_div(bytes, step), 1) * step;
}

}  // namespace

std::shared_ptr<void> BlockCache::take(int64_t bytes) {
  if (bytes > budget_bytes_) return allocate_making_room(bytes);
  Block block = find_or_allocate(size_class(bytes));
  void* address = block.memory.get();
  return {address, [this, block = std::move(block), generation = platform::fork_generation()](void*) mutable {
            // In a forked child this cache is the parent's, and its lock may be held for ever.
            if (generation == platform::fork_generation()) keep(std::move(block));
          }};
}

void BlockCache::clear() {
  const std::scoped_lock lock(mutex_);
  kept_.clear();
  kept_bytes_ = 0;
}

BlockCache::Block BlockCache::find_or_allocate(int64_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = std::ranges::find(kept_, bytes, &Block::bytes); found != kept_.end()) {
      Block block = std::move(*found);
      kept_.erase(found);
      kept_bytes_ -= bytes;
      return block;
    }
  }
  return {allocate_making_room(bytes), bytes};
}

std::shared_ptr<void> BlockCache::allocate_making_room(int64_t bytes) {
  try {
    return allocate_(bytes);
  } catch (const OutOfMemory&) {
    clear();
    return allocate_(bytes);
  }
}

void BlockCache::keep(Block block) {
  const std::scoped_lock lock(mutex_);
  kept_bytes_ += block.bytes;
  kept_.push_front(std::move(block));
  while (kept_bytes_ > budget_bytes_ || kept_.size() > kMostBlocks) {
    kept_bytes_ -= kept_.back().bytes;
    kept_.pop_back();
  }
}

}  // namespace isokern::detail
