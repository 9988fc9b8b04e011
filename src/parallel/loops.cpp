#include <fmt/format.h>

#include <algorithm>

#include "core/platform.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/parallel_map.hpp"
#include "isokern/parallel_reduce.hpp"

namespace isokern {

Range::Range(const Device& device, int64_t begin, int64_t end)
    : device_(device.kind() == DeviceKind::automatic ? Device() : device), begin_(begin), end_(end) {
  if (begin > end) throw InvalidArgument(fmt::format("Range: begin {} is past end {}", begin, end));
}

Range Range::shared(const Sharing& sharing) const {
  if (sharing.chunk < 0)
    throw InvalidArgument(fmt::format("a chunk cannot be negative, as {} is", sharing.chunk));
  Range range = *this;
  range.sharing_ = sharing;
  return range;
}

namespace detail {

void for_each_share(const Range& range, FunctionRef<void(int64_t, int64_t)> body) {
  const uint64_t count = range.size();
  if (count == 0) return;
  const auto [schedule, given] = range.sharing();
  const auto threads_at = [&](uint64_t work) {
    return threads_for(range.device(), static_cast<int64_t>(std::min<uint64_t>(work, INT64_MAX)), 1);
  };
  const uint64_t usual = schedule == Schedule::dynamic ? count / (64 * threads_at(count)) : 1;
  // The chunks are numbered in 63 bits.
  const uint64_t chunk = std::max<uint64_t>(given > 0 ? given : usual, (count >> 62) + 1);
  const uint64_t chunks = (count - 1) / chunk + 1;
  const auto start = [&](uint64_t number) {
    return static_cast<int64_t>(range.begin() + (number < chunks ? number * chunk : count));
  };
  if (schedule == Schedule::dynamic) {
    return for_each_task(threads_at(chunks), static_cast<int64_t>(chunks),
                         [&](int64_t task, int) { body(start(task), start(task + 1)); });
  }
  run_gang(threads_at(chunks), [&](int rank, int size) {
    const auto first_chunk = [&](uint64_t share) {
      return chunks / size * share + std::min(share, chunks % size);
    };
    body(start(first_chunk(rank)), start(first_chunk(rank + 1)));
  });
}

void check_result_view(const Device& device, const Device& home, int64_t size) {
  if (size == 0)
    throw InvalidArgument("parallel_reduce: the result view has no element; construct it with a device");
  if (!shares_memory(device, home)) {
    throw InvalidArgument(
        fmt::format("parallel_reduce: the loop is on {} and its result view on {}; put both on one device",
                    device.name(), home.name()));
  }
}

void expect_runs_lambdas(const Device& device) {
  if (device.is_gpu() && device.kind() != DeviceKind::cuda) {
    throw Unsupported(fmt::format(
        "a C++ loop cannot run on {}; use cpu or cuda, or write it as an isokern::Kernel", device.name()));
  }
}

void refuse_host_only_body(const Device& device) {
  expect_runs_lambdas(device);
  throw Unsupported(
      fmt::format("this loop cannot run on {}, because its file was compiled without CUDA; compile it with "
                  "nvcc, or use cpu",
                  device.name()));
}

void refuse_result_type(const Device& device) {
  throw Unsupported(fmt::format("parallel_map: results on {} must be trivially copyable; use cpu for others",
                                device.name()));
}

int64_t map_size(const Range& range, int64_t result_bytes) {
  // Small maps skip the system call.
  if (range.size() > (1U << 20) &&
      range.size() > static_cast<uint64_t>(platform::physical_memory_bytes() / result_bytes)) {
    throw OutOfMemory(fmt::format("parallel_map: {} results do not fit in host memory", range.size()));
  }
  return static_cast<int64_t>(range.size());
}

}  // namespace detail
}  // namespace isokern
