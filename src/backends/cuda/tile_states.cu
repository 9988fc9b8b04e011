#include <mutex>
#include <vector>

#include "backends/cuda/capture.hpp"
#include "backends/tuning.hpp"
#include "core/process_local.hpp"
#include "isokern/detail/cuda_tile_state.cuh"
#include "isokern/detail/memory.hpp"

// Allocating and clearing a tile state takes longer than a middling kernel. So the first few streams each
// keep one, which their launches use in turn.
namespace isokern::detail {
namespace {

// A tile state is cleared this often, long before a stamp comes round again.
constexpr uint32_t kStampsPerClearing = 1 << 30;

// Each GPU has its own, which start as zeros.
__device__ uint64_t
    kept_tile_states[tuning::cuda::kKeptTileStates][tuning::cuda::kKeptTileStateBytes / sizeof(uint64_t)];

void clear(const CudaScope& scope, void* entries, int64_t bytes) {
  check_cuda(cudaMemsetAsync(entries, 0, bytes, scope.stream()), "clear memory");
}

class KeptTileStates {
 public:
  /// Without entries if the stream has no tile state, or is being captured: replays repeat a stamp, on any
  /// stream.
  TileStateMemory next_use(const CudaScope& scope) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check_cuda(cudaStreamIsCapturing(scope.stream(), &status), "inspect a stream");
    if (status != cudaStreamCaptureStatusNone) return {};
    const auto stream = id_of(scope.stream());
    if (!stream) return {};

    const std::scoped_lock lock(mutex_);
    TileState* tile_state = tile_state_of(scope.device().index(), *stream);
    if (tile_state == nullptr) return {};
    if (++tile_state->stamp % kStampsPerClearing == 0) {
      clear(scope, tile_state->entries, tuning::cuda::kKeptTileStateBytes);
      ++tile_state->stamp;
    }
    return {tile_state->entries, tile_state->stamp, nullptr};
  }

 private:
  struct TileState {
    int gpu;
    unsigned long long stream;
    void* entries;
    uint32_t stamp;
  };

  TileState* tile_state_of(int gpu, unsigned long long stream) {
    int taken = 0;
    for (TileState& tile_state : tile_states_) {
      if (tile_state.gpu != gpu) continue;
      if (tile_state.stream == stream) return &tile_state;
      ++taken;
    }
    if (taken == tuning::cuda::kKeptTileStates) return nullptr;
    void* first = nullptr;
    check_cuda(cudaGetSymbolAddress(&first, kept_tile_states), "find its own memory");
    return &tile_states_.emplace_back(
        TileState{gpu, stream, static_cast<char*>(first) + taken * tuning::cuda::kKeptTileStateBytes, 0});
  }

  std::mutex mutex_;
  std::vector<TileState> tile_states_;
};

}  // namespace

TileStateMemory tile_state_memory(const CudaScope& scope, int64_t bytes) {
  if (bytes <= tuning::cuda::kKeptTileStateBytes) {
    if (TileStateMemory memory = process_local<KeptTileStates>().next_use(scope); memory.entries != nullptr)
      return memory;
  }
  const std::shared_ptr<void> fresh = scratch_bytes(scope.device(), bytes);
  clear(scope, fresh.get(), bytes);
  return {fresh.get(), 1, fresh};
}

}  // namespace isokern::detail
