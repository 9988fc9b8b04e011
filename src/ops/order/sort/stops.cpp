#include "isokern/detail/memory.hpp"
#include "ops/order/sort/kernels.hpp"

namespace isokern::detail::order {

Stops::Stops(const Device& device, const SortJob& job) {
  const auto take = [&](int64_t bytes) {
    return scratch_.emplace_back(scratch_bytes(device, job.lines * job.length * bytes)).get();
  };
  const auto take_indices = [&] { return static_cast<uint32_t*>(take(sizeof(uint32_t))); };
  near = {take(job.bytes), job.indices != nullptr ? take_indices() : nullptr};
  far = {job.values, reinterpret_cast<uint32_t*>(job.indices)};
  if (job.values != nullptr) return;
  if (job.bytes == sizeof(int64_t)) {
    far = {job.indices, take_indices()};
  } else if (device.kind() == DeviceKind::cuda) {
    // WebGPU could not bind one buffer twice.
    far.elements = far.indices + job.lines * job.length;
  } else {
    far.elements = take(job.bytes);
  }
}

}  // namespace isokern::detail::order
