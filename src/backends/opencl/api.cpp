#include "backends/opencl/api.hpp"

#include <fmt/format.h>

#include "core/platform.hpp"

namespace isokern::detail::opencl {
namespace {

#ifdef __APPLE__
constexpr const char* kLoader = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#else
constexpr const char* kLoader = "libOpenCL.so.1";
#endif

Api load() {
  Api loaded;
  void* library = platform::open_library(kLoader);
  if (library == nullptr) return loaded;
  loaded.is_loaded = true;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(platform::find_symbol(library, name));
    loaded.is_loaded &= function != nullptr;
  };
#define ISOKERN_FIND(name) find(loaded.name, #name);
  ISOKERN_OPENCL_CALLS(ISOKERN_FIND)
  return loaded;
}

}  // namespace

Api& api() {
  static Api loaded = load();
  return loaded;
}

std::string status_name(cl_int status) {
#define ISOKERN_NAME(code) \
  case code: return #code
  switch (status) {
    ISOKERN_NAME(CL_DEVICE_NOT_AVAILABLE);
    ISOKERN_NAME(CL_COMPILER_NOT_AVAILABLE);
    ISOKERN_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ISOKERN_NAME(CL_OUT_OF_RESOURCES);
    ISOKERN_NAME(CL_OUT_OF_HOST_MEMORY);
    ISOKERN_NAME(CL_BUILD_PROGRAM_FAILURE);
    ISOKERN_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    ISOKERN_NAME(CL_INVALID_ARG_SIZE);
    ISOKERN_NAME(CL_INVALID_BUFFER_SIZE);
    ISOKERN_NAME(CL_INVALID_COMMAND_QUEUE);
    ISOKERN_NAME(CL_INVALID_CONTEXT);
    ISOKERN_NAME(CL_INVALID_KERNEL_NAME);
    ISOKERN_NAME(CL_INVALID_WORK_GROUP_SIZE);
    default: return fmt::format("error {}", status);
  }
}

}  // namespace isokern::detail::opencl
