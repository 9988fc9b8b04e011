#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "backends/cuda/discovery.hpp"
#include "isokern/detail/cuda_scope.hpp"
#include "isokern/error.hpp"
#include "isokern/stream.hpp"

namespace isokern::detail {

void check_cuda(int status, const char* action) {
  if (status == cudaSuccess) return;
  // Clear the error, so that it is not reported again for the next call.
  cudaGetLastError();
  const std::string message =
      fmt::format("CUDA could not {}: {}", action, cudaGetErrorString(static_cast<cudaError_t>(status)));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  if (status == cudaErrorNoKernelImageForDevice) {
    throw Unsupported(message + "; build with this GPU in CMAKE_CUDA_ARCHITECTURES");
  }
  throw BackendError(message);
}

CudaDeviceGuard::CudaDeviceGuard(int index) : index_(index) {
  expect_cuda_usable();
  check_cuda(cudaGetDevice(&previous_), "read the current GPU");
  if (previous_ != index_) check_cuda(cudaSetDevice(index_), "select a GPU");
}

CudaDeviceGuard::~CudaDeviceGuard() {
  if (previous_ != index_) cudaSetDevice(previous_);
}

CudaScope::CudaScope(const Device& device)
    : device_(device),
      stream_(static_cast<cudaStream_t>(Stream::current(device).native_handle())),
      guard_(device.index()) {}

int CudaScope::multiprocessors() const { return cuda_inventory().devices.at(device_.index()).compute_units; }

}  // namespace isokern::detail
