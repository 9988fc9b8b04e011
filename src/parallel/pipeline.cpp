#include "parallel/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "core/placement.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "parallel/tuning.hpp"

namespace isokern::detail {
namespace {

char* item(const Column& column, int64_t index) {
  return static_cast<char*>(column.data) + column.start_of(index);
}

/// A copy between GPUs that cannot see each other's memory.
void relay(const Device& to, void* destination, const Device& from, const void* source, int64_t bytes) {
  const auto on_host = scratch_bytes(Device(), std::min(bytes, tuning::parallel::kChunkBytes));
  for (int64_t done = 0; done < bytes; done += tuning::parallel::kChunkBytes) {
    const int64_t part = std::min(tuning::parallel::kChunkBytes, bytes - done);
    transfer(Device(), on_host.get(), from, static_cast<const char*>(source) + done, part);
    transfer(to, static_cast<char*>(destination) + done, Device(), on_host.get(), part);
  }
}

/// One copy in stream order, with no chunks.
void copy_directly(const Device& to, void* destination, const Device& from, const void* source,
                   int64_t bytes) {
  if (bytes == 0) return;
  const bool same_memory = memory_of(to) == memory_of(from);
  if (!same_memory && to.is_gpu() && from.is_gpu()) {
    if (to.kind() != DeviceKind::cuda || from.kind() != DeviceKind::cuda)
      return relay(to, destination, from, source, bytes);
    fence(to);
  }
  const Stream stream = Stream::current(from.is_gpu() ? from : to);
  Queue::of(stream).copy(destination, source, bytes);
  // The driver has read pageable memory when it returns, but reads pinned memory later.
  if (!same_memory && (from.is_gpu() || backend_of(to).is_pinned(source))) stream.synchronize();
}

/// Staging waits for streams of its own, which a graph cannot hold.
bool stages_copies(const Device& gpu, int64_t host_bytes) {
  return host_bytes >= tuning::parallel::kSmallestStagedBytes && backend_of(gpu).overlaps_copies() &&
         !is_capturing(gpu);
}

/// Buffers and a stream for one chunk in flight between the host and a GPU.
class Slot {
 public:
  Slot(const Device& gpu, std::span<const Column> columns, int64_t capacity)
      : stream_(gpu), columns_(columns) {
    stream_.wait_for(Stream::current(gpu));
    for (const Column& column : columns) {
      const int64_t bytes = std::min(capacity * column.item_bytes + column.overhang, column.bytes);
      const bool remote = column.home != gpu;
      const bool staged =
          remote && bytes <= 2 * tuning::parallel::kChunkBytes && !backend_of(gpu).is_pinned(column.data);
      buffers_.push_back({remote ? Queue::of(stream_).allocate(bytes) : nullptr,
                          staged ? backend_of(gpu).allocate_pinned(bytes) : nullptr});
    }
  }

  // After a failure, copies may still be using the buffers.
  ~Slot() {
    try {
      stream_.synchronize();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is already on its way.
    }
  }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  const Stream& stream() const { return stream_; }

  Chunk upload(int64_t first, int64_t count) {
    first_ = first;
    count_ = count;
    addresses_.clear();
    for (size_t c = 0; c < columns_.size(); ++c) {
      const auto& [on_gpu, pinned] = buffers_[c];
      addresses_.push_back(on_gpu ? on_gpu.get() : at_home(c));
      if (!on_gpu || columns_[c].is_output) continue;
      if (pinned) Queue::of(Stream::current(Device())).copy(pinned.get(), at_home(c), bytes(c));
      Queue::of(stream_).copy(on_gpu.get(), pinned ? pinned.get() : at_home(c), bytes(c));
    }
    return {first, count, addresses_};
  }

  void download() {
    for (size_t c = 0; c < columns_.size(); ++c) {
      const auto& [on_gpu, pinned] = buffers_[c];
      if (!on_gpu || !columns_[c].is_output) continue;
      Queue::of(stream_).copy(pinned ? pinned.get() : at_home(c), on_gpu.get(), bytes(c));
    }
  }

  void finish() {
    stream_.synchronize();
    for (size_t c = 0; c < columns_.size(); ++c) {
      const auto& pinned = buffers_[c].pinned;
      if (pinned && columns_[c].is_output)
        Queue::of(Stream::current(Device())).copy(at_home(c), pinned.get(), bytes(c));
    }
    count_ = 0;
  }

 private:
  struct Buffers {
    std::shared_ptr<void> on_gpu;
    std::shared_ptr<void> pinned;
  };

  void* at_home(size_t c) const { return item(columns_[c], first_); }
  int64_t bytes(size_t c) const { return count_ == 0 ? 0 : columns_[c].bytes_of(first_, count_); }

  Stream stream_;
  std::span<const Column> columns_;
  std::vector<Buffers> buffers_;
  std::vector<void*> addresses_;
  int64_t first_ = 0;
  int64_t count_ = 0;
};

void run_overlapped(const Device& gpu, int64_t count, int64_t capacity, std::span<const Column> columns,
                    FunctionRef<void(const Chunk&)> work) {
  std::vector<std::unique_ptr<Slot>> slots;
  while (std::ssize(slots) < std::min<int64_t>(tuning::parallel::kSlots, ceil_div(count, capacity))) {
    slots.push_back(std::make_unique<Slot>(gpu, columns, capacity));
  }
  for (int64_t first = 0, turn = 0; first < count; first += capacity, ++turn) {
    InterruptScope::poll();
    Slot& slot = *slots[turn % slots.size()];
    slot.finish();
    const Chunk chunk = slot.upload(first, std::min(capacity, count - first));
    // The previous chunk's download is queued only now, so that this kernel does not wait for it.
    if (turn > 0) {
      Slot& previous = *slots[(turn - 1) % slots.size()];
      slot.stream().wait_for(previous.stream());
      previous.download();
    }
    const StreamScope scope(slot.stream());
    work(chunk);
    if (first + capacity >= count) slot.download();
  }
  for (const auto& slot : slots) slot->finish();
}

/// Copies one chunk in, works on it, and copies it out.
void run_chunk(const Device& device, int64_t first, int64_t count, std::span<const Column> columns,
               FunctionRef<void(const Chunk&)> work) {
  std::vector<std::shared_ptr<void>> copies;
  std::vector<void*> addresses;
  addresses.reserve(columns.size());
  for (const Column& column : columns) {
    addresses.push_back(item(column, first));
    if (column.home == memory_of(device)) continue;
    const int64_t bytes = column.bytes_of(first, count);
    addresses.back() = copies.emplace_back(scratch_bytes(device, bytes)).get();
    if (!column.is_output) copy_directly(device, addresses.back(), column.home, item(column, first), bytes);
  }
  work({first, count, addresses});
  for (size_t c = 0; c < columns.size(); ++c) {
    const Column& column = columns[c];
    if (column.is_output && addresses[c] != item(column, first)) {
      copy_directly(column.home, item(column, first), device, addresses[c], column.bytes_of(first, count));
    }
  }
}

}  // namespace

int64_t items_within(int64_t room, int64_t item_size) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(room / item_size, 1)));
}

int64_t chunk_bytes(const Device& device, bool resident) {
  if (!device.is_gpu()) return INT64_MAX;
  return std::min(backend_of(device).launch_bytes(device.index()),
                  resident ? INT64_MAX : tuning::parallel::kChunkBytes);
}

void run_pipeline(const Device& device, int64_t count, std::span<const Column> columns,
                  FunctionRef<void(const Chunk&)> work, int64_t most_items) {
  int64_t capacity = std::min(count, most_items);
  int64_t host_bytes = 0;
  int64_t host_item_bytes = 0;
  bool only_host_and_device = device.is_gpu();
  for (const Column& column : columns) {
    const int64_t most = chunk_bytes(device, column.home == device);
    if (count * column.item_bytes > most)
      capacity = std::min(capacity, items_within(most, column.item_bytes));
    if (!column.home.is_gpu()) host_bytes = std::max(host_bytes, count * column.item_bytes);
    if (!column.home.is_gpu()) host_item_bytes += column.item_bytes;
    if (column.home.is_gpu() && column.home != device) only_host_and_device = false;
  }
  if (only_host_and_device && stages_copies(device, host_bytes)) {
    if (capacity * host_item_bytes > tuning::parallel::kMostSlotBytes)
      capacity = items_within(tuning::parallel::kMostSlotBytes, host_item_bytes);
    return run_overlapped(device, count, capacity, columns, work);
  }
  for (int64_t first = 0; first < count; first += capacity) {
    if (first > 0) InterruptScope::poll();
    run_chunk(device, first, std::min(capacity, count - first), columns, work);
  }
}

std::shared_ptr<void> scratch_bytes(const Device& device, int64_t bytes) {
  return Queue::of(Stream::current(device)).allocate(bytes);
}

void zero_bytes(const Device& device, void* destination, int64_t bytes) {
  Queue::of(Stream::current(device)).zero(destination, bytes);
}

void transfer(const Device& to, void* destination, const Device& from, const void* source, int64_t bytes) {
  const Device& gpu = to.is_gpu() ? to : from;
  if (to.is_gpu() == from.is_gpu() || !stages_copies(gpu, bytes)) {
    return copy_directly(to, destination, from, source, bytes);
  }
  const Column columns[] = {{const_cast<void*>(source), 1, memory_of(from)},
                            {destination, 1, memory_of(to), true}};
  run_pipeline(gpu, bytes, columns, [&](const Chunk& chunk) {
    Queue::of(Stream::current(gpu)).copy(chunk.columns[1], chunk.columns[0], chunk.count);
  });
}

}  // namespace isokern::detail
