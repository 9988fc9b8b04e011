#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace isokern::detail {

struct GpuBlock;

/// Small blocks that were released in a stream's order, which later work of that stream alone may use. The
/// driver's pool does the same, but takes 30 us a block after each wait for the GPU.
class SpareBlocks {
 public:
  /// No two streams ever have the same, though they may have the same handle.
  using StreamId = unsigned long long;
  using Blocks = std::vector<std::shared_ptr<GpuBlock>>;

  /// A block of `bytes` or a few more, or null.
  std::shared_ptr<GpuBlock> take(StreamId stream, int64_t bytes);
  /// Returns the stream's oldest blocks for which there is then no room.
  Blocks keep(StreamId stream, std::shared_ptr<GpuBlock> block);

  Blocks take_all(StreamId stream);
  Blocks take_all();

  /// A block holds its pool, so after a shutdown none is kept until the GPU is opened again.
  void set_open(bool is_open);

 private:
  std::mutex mutex_;
  std::map<StreamId, Blocks> of_streams_;  ///< The latest comes last.
  int64_t weight_ = 0;
  bool is_open_ = false;
};

}  // namespace isokern::detail
