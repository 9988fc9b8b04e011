#pragma once

#include <string>
#include <vector>

#include "backends/jit/runtime.hpp"
#include "backends/opencl/api.hpp"

namespace isokern::detail::opencl {

/// A compiled kernel. Its arguments are part of it, so one thread at a time may launch it.
struct Program final : jit::Program {
  /// Throws BackendError with the compiler's log.
  Program(cl_context context, cl_device_id device, const std::string& source, const std::string& entry,
          jit::Author author);

  Owned<cl_kernel> kernel{nullptr, api().clReleaseKernel};
};

}  // namespace isokern::detail::opencl
