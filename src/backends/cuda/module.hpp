#pragma once

#include <memory>
#include <string>

#include "core/backend.hpp"

namespace isokern::detail {

/// A kernel that the driver compiles from PTX for one GPU, unless the ProgramCache has it. It may be made
/// while a stream is captured, and destroyed while launches of it are queued or held by graphs.
class CudaKernel {
 public:
  /// Each launch gets `shared_bytes` of dynamic shared memory.
  CudaKernel(const Device& device, const std::string& ptx, const char* entry, int shared_bytes = 0);
  ~CudaKernel();
  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;

  /// Queues it on the current stream. It has one parameter, which is copied from `argument`.
  void launch(int64_t blocks, int threads, void* argument) const;

 private:
  class Module;

  Device device_;
  int shared_bytes_;
  std::shared_ptr<Queue> default_queue_;
  std::shared_ptr<const Module> module_;
};

}  // namespace isokern::detail
