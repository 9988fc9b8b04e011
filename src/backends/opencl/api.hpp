#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

namespace isokern::detail::opencl {

// clang-format off
#define ISOKERN_OPENCL_CALLS(X)                                                                       \
  X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext) X(clCreateKernel)    \
  X(clCreateProgramWithBinary) X(clCreateProgramWithSource) X(clEnqueueCopyBuffer)                    \
  X(clEnqueueFillBuffer) X(clEnqueueMapBuffer) X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer)       \
  X(clEnqueueUnmapMemObject) X(clEnqueueWriteBuffer) X(clFinish) X(clFlush) X(clGetDeviceIDs)         \
  X(clGetDeviceInfo) X(clGetKernelArgInfo) X(clGetKernelInfo) X(clGetPlatformIDs)                     \
  X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo)                                   \
  X(clReleaseCommandQueue) X(clReleaseContext) X(clReleaseEvent) X(clReleaseKernel)                   \
  X(clReleaseMemObject) X(clReleaseProgram) X(clSetKernelArg) X(clWaitForEvents)
// clang-format on

/// The Khronos loader's functions. It is opened at run time, so that isokern starts without it.
struct Api {
#define ISOKERN_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  ISOKERN_OPENCL_CALLS(ISOKERN_DECLARE)
#undef ISOKERN_DECLARE

  bool is_loaded = false;
};

/// Tests put failing functions in it.
Api& api();

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Such as "CL_OUT_OF_RESOURCES".
std::string status_name(cl_int status);

/// The answer of one of the clGet...Info functions, whose `arguments` end with the question. It is zero
/// or empty if the driver gives none.
template <class T, class Ask, class... Arguments>
T query(Ask ask, Arguments... arguments) {
  T answer{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    ask(arguments..., 0, nullptr, &size);
    answer.resize(size);
    ask(arguments..., size, answer.data(), nullptr);
    answer.resize(std::min(answer.find('\0'), size));
  } else {
    ask(arguments..., sizeof(answer), &answer, nullptr);
  }
  return answer;
}

template <class T>
T device_info(cl_device_id device, cl_device_info question) {
  return query<T>(api().clGetDeviceInfo, device, question);
}

/// Such as CL_FP_DENORM.
inline bool has_in_float32(cl_device_id device, cl_device_fp_config ability) {
  return (device_info<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) & ability) != 0;
}

}  // namespace isokern::detail::opencl
