#include "ops/arrays/tiles/workers.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

struct alignas(64) RecycledBlock {
  char bytes[tuning::lines::kRecycledBytes];
};

std::vector<std::shared_ptr<void>>& spare_blocks() {
  thread_local std::vector<std::shared_ptr<void>> blocks;
  return blocks;
}

}  // namespace

Buffer::~Buffer() {
  if (bytes_ == tuning::lines::kRecycledBytes) spare_blocks().push_back(std::move(memory_));
}

char* Buffer::grow(int64_t bytes) {
  if (bytes > tuning::lines::kRecycledBytes) {
    memory_ = scratch_bytes(Device(), bytes);
  } else if (auto& spares = spare_blocks(); spares.empty()) {
    memory_ = std::make_unique_for_overwrite<RecycledBlock>();
  } else {
    memory_ = std::move(spares.back());
    spares.pop_back();
  }
  bytes_ = std::max(bytes, tuning::lines::kRecycledBytes);
  return static_cast<char*>(memory_.get());
}

std::optional<int64_t> WorkQueue::next() {
  if (next_ < end_) return next_++;
  for (; emptied_ < count_; ++emptied_) {
    Stretch& stretch = stretches_[(own_ + emptied_) % count_];
    if (stretch.next.load(std::memory_order_relaxed) >= stretch.end) continue;
    const int64_t task = stretch.next.fetch_add(batch_, std::memory_order_relaxed);
    if (task >= stretch.end) continue;
    if (end_ > 0) InterruptScope::poll();
    next_ = task + 1;
    end_ = std::min(task + batch_, stretch.end);
    return task;
  }
  return std::nullopt;
}

void share_tasks(int threads, int64_t tasks, FunctionRef<void(WorkQueue&)> body) {
  const int count = static_cast<int>(std::min<int64_t>(threads, tasks));
  const int64_t batch = std::clamp<int64_t>(tasks / (tuning::lines::kBatchesPerThread * count), 1,
                                            tuning::lines::kMostTasksInBatch);
  if (count == 1) {
    WorkQueue::Stretch all{0, tasks};
    WorkQueue queue(&all, 1, 0, batch);
    return with_standard_floats([&] { body(queue); });
  }
  std::vector<WorkQueue::Stretch> stretches(count);
  for (int rank = 0; rank < count; ++rank) {
    stretches[rank].next.store(tasks * rank / count, std::memory_order_relaxed);
    stretches[rank].end = tasks * (rank + 1) / count;
  }
  for_each_task(count, count, [&](int64_t, int rank) {
    try {
      WorkQueue queue(stretches.data(), count, rank, batch);
      body(queue);
    } catch (...) {
      for (WorkQueue::Stretch& stretch : stretches) stretch.next = stretch.end;
      throw;
    }
  });
}

}  // namespace isokern::detail::tiles
