#include <fmt/format.h>

#include <algorithm>

#include "core/platform.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/parallel_map.hpp"

namespace isokern {

Range::Range(const Device& device, int64_t begin, int64_t end)
    : device_(device.kind() == DeviceKind::automatic ? Device() : device), begin_(begin), end_(end) {
  if (begin > end) throw InvalidArgument(fmt::format("Range: begin {} is past end {}", begin, end));
}

namespace detail {

void for_each_share(const Range& range, FunctionRef<void(int64_t, int64_t)> body) {
  const uint64_t count = range.size();
  const auto work = static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX));
  run_gang(threads_for(range.device(), work, 1), [&](int rank, int size) {
    const auto start = [&](uint64_t share) {
      return static_cast<int64_t>(range.begin() + count / size * share + std::min(share, count % size));
    };
    body(start(rank), start(rank + 1));
  });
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
