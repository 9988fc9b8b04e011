#include "backends/cuda/capture.hpp"

#include <tuple>
#include <utility>

#include "isokern/detail/cuda_scope.hpp"

namespace isokern::detail {

GraphMemory::GraphMemory(BlockCache::Allocate allocate)
    : scratch_(
          [this, allocate = std::move(allocate)](int64_t bytes) {
            auto block = allocate(bytes);
            keep(block);
            return block;
          },
          INT64_MAX) {}

std::shared_ptr<void> GraphMemory::scratch(int64_t bytes) {
  // The block returns to the cache, which must therefore go second.
  const auto both = std::make_shared<std::pair<std::shared_ptr<GraphMemory>, std::shared_ptr<void>>>(
      shared_from_this(), scratch_.take(bytes));
  return {both, both->second.get()};
}

void GraphMemory::keep(std::shared_ptr<const void> object) {
  const std::scoped_lock lock(mutex_);
  kept_.push_back(std::move(object));
}

void GraphMemory::give_to(cudaGraph_t graph) {
  using Share = std::shared_ptr<GraphMemory>;
  auto share = std::make_unique<Share>(shared_from_this());
  cudaUserObject_t object = nullptr;
  check_cuda(cudaUserObjectCreate(
                 &object, share.get(), [](void* held) { delete static_cast<Share*>(held); }, 1,
                 cudaUserObjectNoDestructorSync),
             "tie memory to a graph");
  std::ignore = share.release();
  const cudaError_t status = cudaGraphRetainUserObject(graph, object);
  cudaUserObjectRelease(object);
  check_cuda(status, "tie memory to a graph");
}

}  // namespace isokern::detail
