#include "ops/arrays/tiles/workers.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/portability.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

struct alignas(64) CacheLine {
  char bytes[64];
};

struct SpareBlock {
  std::shared_ptr<void> memory;
  int64_t bytes;
};

std::vector<SpareBlock>& spare_blocks() {
  thread_local std::vector<SpareBlock> blocks;
  return blocks;
}

std::shared_ptr<void> recycled_block(int64_t bytes) {
  auto& spares = spare_blocks();
  const auto latest = std::ranges::find(spares.rbegin(), spares.rend(), bytes, &SpareBlock::bytes);
  if (latest == spares.rend()) return std::make_unique_for_overwrite<CacheLine[]>(ceil_div(bytes, 64));
  std::shared_ptr<void> memory = std::move(latest->memory);
  spares.erase(std::next(latest).base());
  return memory;
}

}  // namespace

Buffer::Buffer() : Buffer(tuning::lines::kRecycledBytes) {}

Buffer::~Buffer() {
  if (bytes_ == recycled_bytes_) spare_blocks().push_back({std::move(memory_), bytes_});
}

char* Buffer::grow(int64_t bytes) {
  memory_ = bytes > recycled_bytes_ ? scratch_bytes(Device(), bytes) : recycled_block(recycled_bytes_);
  bytes_ = std::max(bytes, recycled_bytes_);
  return static_cast<char*>(memory_.get());
}

void share_tasks(int threads, int64_t tasks, FunctionRef<void(WorkQueue&)> body) {
  const int count = static_cast<int>(std::min<int64_t>(threads, tasks));
  const int64_t batch = std::clamp<int64_t>(tasks / (tuning::lines::kBatchesPerThread * count), 1,
                                            tuning::lines::kMostTasksInBatch);
  share_batches(count, tasks, batch, body);
}

}  // namespace isokern::detail::tiles
