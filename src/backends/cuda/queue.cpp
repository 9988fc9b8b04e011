#include "backends/cuda/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "backends/tuning.hpp"
#include "core/lender.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

// Waiting for the whole GPU would end the capture that this thread has stepped out of.
thread_local bool is_beside_capture = false;

[[noreturn]] void refuse_waiting() {
  throw Unsupported(
      "a CUDA graph cannot hold this call, since it waits for the GPU; make it outside the capture");
}

cudaMemoryType memory_type_of(const void* address) {
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, address), "inspect an address");
  return attributes.type;
}

// Asking for the default stream's ID is an error while a stream that it would wait for is captured.
constexpr SpareBlocks::StreamId kDefaultStreamId = ~0ULL;

}  // namespace

CudaQueue::CudaQueue(std::shared_ptr<GpuMemory> memory, cudaStream_t stream, std::shared_ptr<void> owner)
    : memory_(std::move(memory)), stream_(stream), owner_(std::move(owner)) {}

CudaQueue::CudaQueue(std::shared_ptr<GpuMemory> memory) : memory_(std::move(memory)), owned_(true) {
  const CudaDeviceGuard guard(index());
  check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
  own_id_ = id_of(stream_);
}

CudaQueue::~CudaQueue() {
  if (owned_) {
    release_on(index(), [&] {
      if (own_id_) free_in_order(memory_->spares().take_all(*own_id_));
      cudaStreamDestroy(stream_);
    });
  }
  if (cudaEvent_t event = left_.release()) release_on(index(), [&] { cudaEventDestroy(event); });
}

std::shared_ptr<void> CudaQueue::allocate(int64_t bytes) {
  const CudaDeviceGuard guard(index());
  if (bytes <= memory_->capacity()) {
    if (is_capturing()) return graph_memory()->scratch(bytes);
    reclaim_if_due();
    if (auto block = try_allocate(std::max<int64_t>(bytes, 1))) return block;
    if (!is_beside_capture) memory_->drain();
    if (auto block = try_allocate(std::max<int64_t>(bytes, 1))) return block;
  }
  throw OutOfMemory(fmt::format("CUDA could not allocate {} on cuda:{}: out of memory",
                                format_bytes(static_cast<double>(bytes)), index()));
}

std::shared_ptr<void> CudaQueue::borrow_in_order(int64_t bytes, bool is_last_resort) {
  const MemoryLender* lender = MemoryLender::current();
  if (lender == nullptr || !lender->frees_in_stream_order || &Queue::of(lender->stream) != this) return {};
  return is_last_resort || bytes >= tuning::cuda::kSmallestLoanBytes ? lender->allocate(bytes) : nullptr;
}

std::shared_ptr<void> CudaQueue::try_allocate(int64_t bytes) {
  const auto block_of = [&](void* own, std::shared_ptr<void> loan) {
    return in_stream_order(std::make_shared<GpuBlock>(memory_, own, std::move(loan), bytes));
  };
  // Lenders know a stream by its handle. A new stream may get that of a destroyed one whose work goes on, and
  // with it a loan that is still being written. The driver's pool tells the two apart.
  if (!is_borrowed() || !memory_->has_pool()) {
    if (auto loan = borrow_in_order(bytes, !memory_->has_pool())) return block_of(nullptr, std::move(loan));
  }
  if (const auto id = spares_for(bytes)) {
    if (auto spare = memory_->spares().take(*id, bytes)) return in_stream_order(std::move(spare));
  }
  if (void* own = memory_->try_allocate(bytes, stream_)) return block_of(own, nullptr);
  if (auto loan = borrow_in_order(bytes, true)) return block_of(nullptr, std::move(loan));

  // What a lender gives during its capture may be written by the earlier part of every replay.
  const MemoryLender* lender = MemoryLender::current();
  if (lender == nullptr || lender->stream.device().index() != index() || is_beside_capture) return {};
  auto loan = lender->allocate(bytes);
  if (!loan) return {};
  wait_for(Queue::of(lender->stream));
  void* address = loan.get();
  return {address, [memory = memory_, loan = std::move(loan), bytes](void*) mutable {
            memory->retire(std::move(loan), bytes);
          }};
}

std::shared_ptr<void> CudaQueue::in_stream_order(std::shared_ptr<GpuBlock> block) {
  void* address = block->loan ? block->loan.get() : block->address;
  ++live_blocks_;
  return {address, [queue = shared_from_this(), block = std::move(block), era = era_.load()](void*) mutable {
            queue->release(std::move(block), era);
          }};
}

void CudaQueue::release(std::shared_ptr<GpuBlock> block, int era) noexcept {
  --live_blocks_;
  release_on(index(), [&] {
    if (era != era_ || !may_touch_stream()) {
      const int64_t bytes = block->bytes;
      memory_->retire(std::move(block), bytes);
    } else if (!block->loan) {
      const auto id = spares_for(block->bytes);
      free_in_order(id ? memory_->spares().keep(*id, block) : SpareBlocks::Blocks{block});
    }
  });
}

void CudaQueue::free_in_order(const SpareBlocks::Blocks& blocks) {
  for (const auto& block : blocks) memory_->free(std::exchange(block->address, nullptr), stream_);
}

std::optional<SpareBlocks::StreamId> CudaQueue::spares_for(int64_t bytes) const {
  if (bytes > tuning::cuda::kLargestSpareBytes || !memory_->has_pool()) return {};
  if (owned_) return own_id_;
  return is_borrowed() ? id_of(stream_) : kDefaultStreamId;
}

bool CudaQueue::may_touch_stream() {
  if (is_borrowed()) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(users_, std::this_thread::get_id()) == users_.end()) return false;
  }
  // The default stream answers with an error while one that it would wait for is captured.
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream_, &status) == cudaSuccess) return status == cudaStreamCaptureStatusNone;
  cudaGetLastError();
  return false;
}

void CudaQueue::release_when_idle(std::shared_ptr<const void> object, int64_t bytes) noexcept {
  memory_->retire(std::move(object), bytes);
}

void CudaQueue::reclaim_if_due() {
  if (memory_->is_reclaim_due() && !is_beside_capture && !is_capturing()) memory_->reclaim();
}

void CudaQueue::copy(void* destination, const void* source, int64_t bytes) {
  const CudaDeviceGuard guard(index());
  if (is_capturing()) {
    const cudaMemoryType from = memory_type_of(source);
    const cudaMemoryType to = memory_type_of(destination);
    if (from == cudaMemoryTypeHost || to == cudaMemoryTypeHost || to == cudaMemoryTypeUnregistered)
      refuse_waiting();
    if (from == cudaMemoryTypeUnregistered) {
      // A replay would read the host's memory again, long after it was freed.
      const auto constant = allocate_aside(bytes, source);
      keep_for_replays(constant);
      source = constant.get();
    }
  }
  check_cuda(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream_), "copy memory");
}

void CudaQueue::zero(void* destination, int64_t bytes) {
  const CudaDeviceGuard guard(index());
  check_cuda(cudaMemsetAsync(destination, 0, bytes, stream_), "clear memory");
}

void CudaQueue::wait_for(Queue& other) { wait_on(dynamic_cast<CudaQueue&>(other).record()); }

void CudaQueue::synchronize() {
  const CudaDeviceGuard guard(index());
  if (is_capturing()) refuse_waiting();
  check_cuda(cudaStreamSynchronize(stream_), "finish its work");
}

CudaQueue::Event CudaQueue::record() {
  const CudaDeviceGuard guard(index());
  cudaEvent_t handle = nullptr;
  check_cuda(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "create an event");
  Event event(handle, cudaEventDestroy);
  check_cuda(cudaEventRecord(handle, stream_), "record an event");
  return event;
}

void CudaQueue::wait_on(const Event& event) {
  const CudaDeviceGuard guard(index());
  check_cuda(cudaStreamWaitEvent(stream_, event.get()), "order two streams");
}

void CudaQueue::enter() {
  if (!owned_) reclaim_if_due();
  if (!is_borrowed()) return;
  const std::scoped_lock lock(mutex_);
  users_.push_back(std::this_thread::get_id());
}

void CudaQueue::leave() noexcept {
  if (!is_borrowed()) return;
  const std::scoped_lock lock(mutex_);
  users_.erase(std::ranges::find(users_, std::this_thread::get_id()));
  if (live_blocks_ == 0) return;
  release_on(index(), [&] {
    if (is_capturing()) return;
    if (left_) {
      cudaEventRecord(left_.get(), stream_);
    } else {
      left_ = record();
    }
  });
}

void CudaQueue::hand_over(Queue& next) {
  auto& heir = dynamic_cast<CudaQueue&>(next);
  const std::scoped_lock lock(mutex_);
  // Even a stream that seems the same may be a new one at the old address.
  if (left_) heir.wait_on(left_);
  if (&heir == this) return;
  if (!users_.empty()) heir.wait_on(record());
  ++era_;
}

bool CudaQueue::is_capturing() {
  if (stream_ == nullptr) return false;
  const CudaDeviceGuard guard(index());
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(stream_, &status), "inspect a stream");
  return status != cudaStreamCaptureStatusNone;
}

void CudaQueue::keep_for_replays(std::shared_ptr<const void> object) {
  if (is_capturing()) graph_memory()->keep(std::move(object));
}

void CudaQueue::run_aside(FunctionRef<void()> work) {
  struct Restore {
    bool earlier;
    ~Restore() { is_beside_capture = earlier; }
  };
  const CudaDeviceGuard guard(index());
  const Restore afterwards{std::exchange(is_beside_capture, is_beside_capture || is_capturing())};
  const RelaxedCapture relaxed;
  work();
}

std::shared_ptr<void> CudaQueue::allocate_aside(int64_t bytes, const void* host_content) {
  std::shared_ptr<void> block;
  run_aside([&] {
    const auto aside = std::make_shared<CudaQueue>(memory_);
    block = aside->allocate(bytes);
    if (host_content != nullptr) aside->copy(block.get(), host_content, bytes);
    aside->synchronize();
  });
  return block;
}

std::shared_ptr<GraphMemory> CudaQueue::graph_memory() {
  const CudaDeviceGuard guard(index());
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamGetCaptureInfo(stream_, &status, &id, &graph), "inspect a stream");
  if (status != cudaStreamCaptureStatusActive)
    check_cuda(cudaErrorStreamCaptureInvalidated, "add to a graph");

  const std::scoped_lock lock(mutex_);
  if (auto current = id == capture_id_ ? graph_memory_.lock() : nullptr) return current;
  // Only this queue asks for scratch, so it is alive whenever that is allocated.
  auto made = std::make_unique<GraphMemory>([this](int64_t bytes) {
    if (auto loan = borrow_in_order(bytes, false)) return loan;
    try {
      return allocate_aside(bytes, nullptr);
    } catch (const OutOfMemory&) {
      if (auto loan = borrow_in_order(bytes, true)) return loan;
      throw;
    }
  });
  const std::shared_ptr<GraphMemory> shared(made.release(), [memory = memory_](GraphMemory* unused) {
    memory->retire(std::unique_ptr<GraphMemory>(unused), tuning::cuda::kReclaimBytes);
  });
  shared->give_to(graph);
  capture_id_ = id;
  graph_memory_ = shared;
  return shared;
}

}  // namespace isokern::detail
