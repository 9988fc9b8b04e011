#include "core/backend.hpp"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "backends/cuda/discovery.hpp"
#include "backends/dispatch.hpp"
#include "core/block_cache.hpp"
#include "core/process_local.hpp"
#include "core/text.hpp"
#include "isokern/detail/cuda_scope.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kPinnedBudget = 256 << 20;

// Destructors cannot report a failure, and after a fork or at exit there is no driver to tell.
template <class Release>
void release_on(int index, const Release& release) noexcept {
  try {
    const CudaDeviceGuard guard(index);
    release();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// One GPU's stream-ordered memory pool. It keeps up to an eighth of the GPU's memory for reuse.
class MemoryPool {
 public:
  explicit MemoryPool(int index) : index_(index) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = index;
    const CudaDeviceGuard guard(index);
    check_cuda(cudaMemPoolCreate(&pool_, &properties), "create a memory pool");
    uint64_t kept = capacity() / 8;
    check_cuda(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept),
               "set up a memory pool");
  }
  ~MemoryPool() {
    release_on(index_, [&] { cudaMemPoolDestroy(pool_); });
  }
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;

  int index() const { return index_; }

  void* allocate(int64_t bytes, cudaStream_t stream) {
    const CudaDeviceGuard guard(index_);
    void* memory = nullptr;
    const auto attempt = [&] {
      return cudaMallocFromPoolAsync(&memory, std::max<int64_t>(bytes, 1), pool_, stream);
    };
    cudaError_t status = bytes <= capacity() ? attempt() : cudaErrorMemoryAllocation;
    if (status == cudaErrorMemoryAllocation && bytes <= capacity()) {
      drain();
      status = attempt();
    }
    if (status != cudaSuccess) {
      const std::string size = format_bytes(static_cast<double>(bytes));
      check_cuda(status, fmt::format("allocate {} on cuda:{}", size, index_).c_str());
    }
    return memory;
  }

  /// Waits for the GPU and gives unused memory back to the driver.
  void drain() {
    const CudaDeviceGuard guard(index_);
    check_cuda(cudaDeviceSynchronize(), "finish its work");
    check_cuda(cudaMemPoolTrimTo(pool_, 0), "release memory");
  }

 private:
  int64_t capacity() const { return cuda_inventory().devices.at(index_).memory_bytes; }

  int index_;
  cudaMemPool_t pool_ = nullptr;
};

class CudaQueue final : public Queue, public std::enable_shared_from_this<CudaQueue> {
 public:
  /// Borrows `stream`.
  CudaQueue(std::shared_ptr<MemoryPool> pool, cudaStream_t stream, std::shared_ptr<void> lender)
      : pool_(std::move(pool)), stream_(stream), lender_(std::move(lender)) {}

  /// Owns a new stream.
  explicit CudaQueue(std::shared_ptr<MemoryPool> pool) : pool_(std::move(pool)), owned_(true) {
    const CudaDeviceGuard guard(pool_->index());
    check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  }

  ~CudaQueue() override {
    if (owned_) release_on(pool_->index(), [&] { cudaStreamDestroy(stream_); });
  }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    return {pool_->allocate(bytes, stream_), [queue = shared_from_this()](void* memory) {
              release_on(queue->pool_->index(), [&] { cudaFreeAsync(memory, queue->stream_); });
            }};
  }

  void copy(void* destination, const void* source, int64_t bytes) override {
    const CudaDeviceGuard guard(pool_->index());
    check_cuda(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream_), "copy memory");
  }

  void zero(void* destination, int64_t bytes) override {
    const CudaDeviceGuard guard(pool_->index());
    check_cuda(cudaMemsetAsync(destination, 0, bytes, stream_), "clear memory");
  }

  void wait_for(Queue& other) override {
    const auto event = dynamic_cast<CudaQueue&>(other).record();
    const CudaDeviceGuard guard(pool_->index());
    check_cuda(cudaStreamWaitEvent(stream_, event.get()), "order two streams");
  }

  void synchronize() override {
    const CudaDeviceGuard guard(pool_->index());
    check_cuda(cudaStreamSynchronize(stream_), "finish its work");
  }

  void* native_handle() override { return stream_; }

 private:
  using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;

  Event record() {
    const CudaDeviceGuard guard(pool_->index());
    cudaEvent_t handle = nullptr;
    check_cuda(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "create an event");
    Event event(handle, cudaEventDestroy);
    check_cuda(cudaEventRecord(handle, stream_), "record an event");
    return event;
  }

  std::shared_ptr<MemoryPool> pool_;
  cudaStream_t stream_ = nullptr;
  std::shared_ptr<void> lender_;
  bool owned_ = false;
};

std::shared_ptr<void> lock_pages(int64_t bytes) {
  expect_cuda_usable();
  void* memory = nullptr;
  check_cuda(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable),
             fmt::format("pin {} of host memory", format_bytes(static_cast<double>(bytes))).c_str());
  return {memory, [](void* pinned) {
            if (!cuda_lost_to_fork()) cudaFreeHost(pinned);
          }};
}

class CudaBackend final : public Backend {
 public:
  const Inventory& inventory() override { return cuda_inventory(); }

  std::shared_ptr<Queue> default_queue(int index) override { return open(index).default_queue; }
  std::shared_ptr<Queue> new_queue(int index) override {
    return std::make_shared<CudaQueue>(open(index).pool);
  }
  std::shared_ptr<Queue> wrap_queue(int index, void* native_handle, std::shared_ptr<void> owner) override {
    return std::make_shared<CudaQueue>(open(index).pool, static_cast<cudaStream_t>(native_handle),
                                       std::move(owner));
  }

  std::shared_ptr<void> allocate_pinned(int64_t bytes) override { return pinned_.take(bytes); }

  bool is_pinned(const void* host) override {
    expect_cuda_usable();
    cudaPointerAttributes attributes{};
    check_cuda(cudaPointerGetAttributes(&attributes, host), "inspect an address");
    return attributes.type == cudaMemoryTypeHost;
  }

  bool overlaps_copies() const override { return true; }

  void finish(int index) override {
    const CudaDeviceGuard guard(index);
    check_cuda(cudaDeviceSynchronize(), "finish its work");
  }

  int64_t shared_bytes(int index) override {
    expect_cuda_usable();
    int bytes = 0;
    check_cuda(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, index),
               "describe a GPU");
    return bytes;
  }

  // Arrays and streams that are still alive keep their pool. The CUDA context is shared with other libraries,
  // and stays.
  void shutdown() override {
    std::map<int, Gpu> closing;
    std::map<int, std::weak_ptr<MemoryPool>> pools;
    {
      const std::scoped_lock lock(mutex_);
      closing.swap(gpus_);
      pools = pools_;
    }
    for (const auto& [index, held] : pools) {
      if (const auto pool = held.lock()) pool->drain();
    }
    pinned_.clear();
  }

 private:
  struct Gpu {
    std::shared_ptr<MemoryPool> pool;
    std::shared_ptr<Queue> default_queue;
  };

  Gpu open(int index) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = gpus_.find(index); found != gpus_.end()) return found->second;
    auto pool = pools_[index].lock();
    if (!pool) pools_[index] = pool = std::make_shared<MemoryPool>(index);
    return gpus_[index] = {pool, std::make_shared<CudaQueue>(pool, nullptr, nullptr)};
  }

  std::mutex mutex_;
  std::map<int, Gpu> gpus_;
  std::map<int, std::weak_ptr<MemoryPool>> pools_;
  BlockCache pinned_{lock_pages, kPinnedBudget};
};

}  // namespace

Backend& cuda_backend() { return process_local<CudaBackend>(); }

}  // namespace isokern::detail
