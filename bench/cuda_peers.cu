#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "bench/suite.hpp"
#include "isokern/detail/cuda_scope.hpp"

namespace isokern::bench {
namespace {

using detail::check_cuda;

/// CUB gets its scratch memory ahead of the timing; isokern allocates within it.
template <class Call>
std::vector<Contender> with_scratch(const char* name, const Device& device, const Call& call) {
  size_t bytes = 0;
  check_cuda(call(nullptr, bytes), "size CUB's scratch memory");
  const Array scratch = Array::empty({static_cast<int64_t>(bytes)}, DType::uint8, device);
  return {{name, [=]() mutable { check_cuda(call(scratch.raw_data(), bytes), "run CUB"); }}};
}

std::vector<Contender> scan_peers(const Device& device, const Array& input, const Array& output) {
  return for_dtype(input.dtype(), [&](auto element) {
    const auto* values = input.data<decltype(element)>();
    auto* sums = output.data<decltype(element)>();
    const auto count = static_cast<int>(input.size());
    return with_scratch("cub::DeviceScan", device, [=](void* scratch, size_t& bytes) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, values, sums, count);
    });
  });
}

std::vector<Contender> sum_peers(const Device& device, const Array& input, const Array& output) {
  return for_dtype(input.dtype(), [&](auto element) {
    const auto* values = input.data<decltype(element)>();
    auto* sum = output.data<decltype(element)>();
    const auto count = static_cast<int>(input.size());
    return with_scratch("cub::DeviceReduce", device, [=](void* scratch, size_t& bytes) {
      return cub::DeviceReduce::Sum(scratch, bytes, values, sum, count);
    });
  });
}

struct Event {
  cudaEvent_t handle = nullptr;

  Event() { check_cuda(cudaEventCreate(&handle), "create an event"); }
  ~Event() { cudaEventDestroy(handle); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
};

double time_with_events(const Device& /*device*/, const std::function<void()>& work) {
  const Event start;
  const Event stop;
  float milliseconds = 0;
  check_cuda(cudaEventRecord(start.handle), "record an event");
  work();
  check_cuda(cudaEventRecord(stop.handle), "record an event");
  check_cuda(cudaEventSynchronize(stop.handle), "finish its work");
  check_cuda(cudaEventElapsedTime(&milliseconds, start.handle, stop.handle), "read an event");
  return milliseconds;
}

std::shared_ptr<void> select_gpu(const Device& device) {
  return std::make_shared<detail::CudaDeviceGuard>(device.index());
}

void copy_with_driver(const Stream& stream, const Array& to, const Array& from) {
  check_cuda(cudaMemcpyAsync(to.raw_data(), from.raw_data(), from.size_bytes(), cudaMemcpyDefault,
                             static_cast<cudaStream_t>(stream.native_handle())),
             "copy");
}

}  // namespace

Peers Peers::cuda() { return {scan_peers, sum_peers, time_with_events, select_gpu, copy_with_driver}; }

}  // namespace isokern::bench
