#include <mutex>
#include <vector>

#include "backends/cuda/capture.hpp"
#include "backends/tuning.hpp"
#include "core/process_local.hpp"
#include "isokern/detail/cuda_board.cuh"
#include "isokern/detail/memory.hpp"

// Allocating and clearing a board takes longer than a middling kernel. So the first few streams each keep
// one, which their launches use in turn.
namespace isokern::detail {
namespace {

// A board is cleared this often, long before a stamp comes round again.
constexpr uint32_t kStampsPerClearing = 1 << 30;

// Each GPU has its own, which start as zeros.
__device__ uint64_t
    kept_boards[tuning::cuda::kKeptTileStates][tuning::cuda::kKeptTileStateBytes / sizeof(uint64_t)];

void clear(const CudaScope& scope, void* entries, int64_t bytes) {
  check_cuda(cudaMemsetAsync(entries, 0, bytes, scope.stream()), "clear memory");
}

class KeptBoards {
 public:
  /// Without entries if the stream has no board, or is being captured: replays repeat a stamp, on any stream.
  BoardMemory next_use(const CudaScope& scope) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check_cuda(cudaStreamIsCapturing(scope.stream(), &status), "inspect a stream");
    if (status != cudaStreamCaptureStatusNone) return {};
    const auto stream = id_of(scope.stream());
    if (!stream) return {};

    const std::scoped_lock lock(mutex_);
    Board* board = board_of(scope.device().index(), *stream);
    if (board == nullptr) return {};
    if (++board->stamp % kStampsPerClearing == 0) {
      clear(scope, board->entries, tuning::cuda::kKeptTileStateBytes);
      ++board->stamp;
    }
    return {board->entries, board->stamp, nullptr};
  }

 private:
  struct Board {
    int gpu;
    unsigned long long stream;
    void* entries;
    uint32_t stamp;
  };

  Board* board_of(int gpu, unsigned long long stream) {
    int taken = 0;
    for (Board& board : boards_) {
      if (board.gpu != gpu) continue;
      if (board.stream == stream) return &board;
      ++taken;
    }
    if (taken == tuning::cuda::kKeptTileStates) return nullptr;
    void* first = nullptr;
    check_cuda(cudaGetSymbolAddress(&first, kept_boards), "find its own memory");
    return &boards_.emplace_back(
        Board{gpu, stream, static_cast<char*>(first) + taken * tuning::cuda::kKeptTileStateBytes, 0});
  }

  std::mutex mutex_;
  std::vector<Board> boards_;
};

}  // namespace

BoardMemory board_memory(const CudaScope& scope, int64_t bytes) {
  if (bytes <= tuning::cuda::kKeptTileStateBytes) {
    if (BoardMemory memory = process_local<KeptBoards>().next_use(scope); memory.entries != nullptr)
      return memory;
  }
  const std::shared_ptr<void> fresh = scratch_bytes(scope.device(), bytes);
  clear(scope, fresh.get(), bytes);
  return {fresh.get(), 1, fresh};
}

}  // namespace isokern::detail
