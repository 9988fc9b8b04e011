#pragma once

#include "isokern/device.hpp"

struct CUstream_st;

#pragma GCC visibility push(default)

namespace isokern::detail {

/// Throws BackendError (or OutOfMemory) with the driver's text unless `status`, a cudaError_t, is success.
void check_cuda(int status, const char* action);

/// Makes a GPU the thread's CUDA device, and puts the caller's back afterwards.
class CudaDeviceGuard {
 public:
  explicit CudaDeviceGuard(int index);
  ~CudaDeviceGuard();
  CudaDeviceGuard(const CudaDeviceGuard&) = delete;
  CudaDeviceGuard& operator=(const CudaDeviceGuard&) = delete;

 private:
  int index_;
  int previous_ = 0;
};

/// What a kernel launch needs: the device made current, and its current stream.
class CudaScope {
 public:
  explicit CudaScope(const Device& device);

  const Device& device() const { return device_; }
  CUstream_st* stream() const { return stream_; }
  int multiprocessors() const;

 private:
  Device device_;
  CUstream_st* stream_;
  CudaDeviceGuard guard_;
};

}  // namespace isokern::detail

#pragma GCC visibility pop
