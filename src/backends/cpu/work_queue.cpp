#include "backends/cpu/work_queue.hpp"

#include <algorithm>
#include <vector>

#include "isokern/detail/threads.hpp"

namespace isokern::detail {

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

void share_batches(int threads, int64_t tasks, int64_t batch, FunctionRef<void(WorkQueue&)> body) {
  const int count = static_cast<int>(std::min<int64_t>(threads, tasks));
  if (count <= 1) {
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

}  // namespace isokern::detail
