#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include "backends/cuda/discovery.hpp"
#include "core/platform.hpp"
#include "isokern/detail/cuda_scope.hpp"
#include "isokern/error.hpp"
#include "isokern/stream.hpp"

namespace isokern::detail {
namespace {

constexpr int kNoContext = -1;

/// The runtime says "GPU 0" for a thread that has chosen none, and going back to that would make a context
/// of hundreds of megabytes there. Only the driver can tell the two apart.
struct ContextCalls {
  int (*get_current)(void**);
  int (*set_current)(void*);
};

const ContextCalls& context_calls() {
  static const ContextCalls calls = [] {
    void* driver = platform::open_library("libcuda.so.1");
    return ContextCalls{reinterpret_cast<int (*)(void**)>(platform::find_symbol(driver, "cuCtxGetCurrent")),
                        reinterpret_cast<int (*)(void*)>(platform::find_symbol(driver, "cuCtxSetCurrent"))};
  }();
  return calls;
}

}  // namespace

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
  void* context = nullptr;
  context_calls().get_current(&context);
  if (context != nullptr) {
    check_cuda(cudaGetDevice(&previous_), "read the current GPU");
  } else if (index_ != 0) {
    previous_ = kNoContext;
  }
  if (context == nullptr || previous_ != index_) check_cuda(cudaSetDevice(index_), "select a GPU");
}

CudaDeviceGuard::~CudaDeviceGuard() {
  if (previous_ == kNoContext) {
    context_calls().set_current(nullptr);
  } else if (previous_ != index_) {
    cudaSetDevice(previous_);
  }
}

CudaScope::CudaScope(const Device& device)
    : device_(device),
      stream_(static_cast<cudaStream_t>(Stream::current(device).native_handle())),
      guard_(device.index()) {}

int CudaScope::multiprocessors() const { return cuda_inventory().devices.at(device_.index()).compute_units; }

}  // namespace isokern::detail
