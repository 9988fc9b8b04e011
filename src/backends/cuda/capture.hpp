#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/block_cache.hpp"

namespace isokern::detail {

/// Lets this thread make the calls that CUDA forbids while a graph is being captured, such as allocating.
/// They take effect at once and are no part of the graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// A handle may come back as another stream's, or mean one for each thread. An ID does not. An old driver has
/// none.
inline std::optional<unsigned long long> id_of(cudaStream_t stream) {
  const RelaxedCapture relaxed;
  unsigned long long id = 0;
  if (cudaStreamGetId(stream, &id) == cudaSuccess) return id;
  cudaGetLastError();
  return {};
}

/// What the replays of one graph read and write, beside the caller's arrays.
class GraphMemory : public std::enable_shared_from_this<GraphMemory> {
 public:
  explicit GraphMemory(BlockCache::Allocate allocate);

  /// Once it is released, later work of the same stream in the graph uses it again.
  std::shared_ptr<void> scratch(int64_t bytes);
  void keep(std::shared_ptr<const void> object);

  /// Has `graph` and the executables made from it hold this until their last replay ends. The driver lets
  /// go on a thread that may not call CUDA.
  void give_to(cudaGraph_t graph);

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<const void>> kept_;
  BlockCache scratch_;
};

}  // namespace isokern::detail
