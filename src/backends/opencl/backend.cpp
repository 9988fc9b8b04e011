#include "backends/jit/backend.hpp"

#include <fmt/format.h>

#include <vector>

#include "backends/dispatch.hpp"
#include "backends/opencl/runtime.hpp"
#include "core/process_local.hpp"
#include "core/text.hpp"

namespace isokern::detail {
namespace {

using opencl::api;
using opencl::device_info;
using opencl::has_in_float32;

// AMD's plain name for a card is that of its chip.
constexpr cl_device_info kAmdBoardName = 0x4038;

/// What one of the clGet...IDs functions lists; nothing if its driver fails.
template <class Id, class List, class... Arguments>
std::vector<Id> listed(List list, Arguments... arguments) {
  cl_uint count = 0;
  if (list(arguments..., 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Id> ids(count);
  return list(arguments..., count, ids.data(), nullptr) == CL_SUCCESS ? ids : std::vector<Id>{};
}

bool is_usable(cl_device_id device) {
  // The text is "OpenCL 1.2 ...".
  return device_info<std::string>(device, CL_DEVICE_VERSION) >= "OpenCL 1.2" &&
         device_info<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
         device_info<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         device_info<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0 &&
         has_in_float32(device, CL_FP_ROUND_TO_NEAREST);
}

DeviceInfo description(cl_platform_id platform, cl_device_id device, size_t index) {
  const auto board = device_info<std::string>(device, kAmdBoardName);
  // Emulators call themselves accelerators, or every type at once.
  const auto type = device_info<cl_device_type>(device, CL_DEVICE_TYPE);
  const bool software = (type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) != CL_DEVICE_TYPE_GPU;
  return {
      .name = fmt::format("opencl:{}", index),
      .backend = "opencl",
      .model = std::string(trimmed(board.empty() ? device_info<std::string>(device, CL_DEVICE_NAME) : board)),
      .memory_bytes = static_cast<int64_t>(device_info<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)),
      .compute_units = static_cast<int>(device_info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
      .fp64 = (device_info<cl_device_fp_config>(device, CL_DEVICE_DOUBLE_FP_CONFIG) & CL_FP_DENORM) != 0,
      .integrated = !software && device_info<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
      .software = software,
      .api = opencl::query<std::string>(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME),
      .fp32_math = has_in_float32(device, CL_FP_DENORM),
      .fp32_division = has_in_float32(device, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)};
}

std::atomic<bool> started{false};

class OpenclBackend final : public jit::JitBackend {
 public:
  OpenclBackend() : JitBackend(DeviceKind::opencl, "OpenCL", started) {}

 private:
  Inventory discover() override {
    if (!api().is_loaded)
      return {{}, "no OpenCL driver was found, nor the loader libOpenCL; install both, or use cpu"};
    Inventory found;
    const auto platforms = listed<cl_platform_id>(api().clGetPlatformIDs);
    for (cl_platform_id platform : platforms) {
      for (cl_device_id device : listed<cl_device_id>(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
        if (!is_usable(device)) continue;
        found.devices.push_back(description(platform, device, devices_.size()));
        devices_.push_back(device);
      }
    }
    if (devices_.empty()) {
      found.reason = platforms.empty()
                         ? "no OpenCL driver was found; install your GPU's, or use cpu"
                         : "no OpenCL driver has a device of version 1.2 or later; check clinfo, or use cpu";
    }
    return found;
  }

  std::unique_ptr<jit::Runtime> open(int index) override {
    return opencl::open_runtime(devices_.at(index), inventory().devices.at(index));
  }

  std::vector<cl_device_id> devices_;
};

}  // namespace

Backend& opencl_backend() { return process_local<OpenclBackend>(); }

}  // namespace isokern::detail
