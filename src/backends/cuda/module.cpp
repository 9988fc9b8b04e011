#include "backends/cuda/module.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <array>
#include <utility>

#include "backends/cuda/memory.hpp"
#include "backends/program_cache.hpp"

namespace isokern::detail {
namespace {

/// Asking the runtime for it spares a link to the driver, without which the library must load.
template <class Function>
Function* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned kInterfaceVersion = 12000;
  check_cuda(cudaGetDriverEntryPointByVersion(name, &address, kInterfaceVersion, cudaEnableLegacyStream),
             "find a function of the driver");
#else
  check_cuda(cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream),
             "find a function of the driver");
#endif
  if (address == nullptr) throw BackendError(fmt::format("the NVIDIA driver has no {}; update it", name));
  return reinterpret_cast<Function*>(address);
}

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define ISOKERN_DRIVER_FUNCTION(member, name) decltype(name)* member = driver_function<decltype(name)>(#name)
  ISOKERN_DRIVER_FUNCTION(error_string, cuGetErrorString);
  ISOKERN_DRIVER_FUNCTION(link_create, cuLinkCreate);
  ISOKERN_DRIVER_FUNCTION(link_add, cuLinkAddData);
  ISOKERN_DRIVER_FUNCTION(link_complete, cuLinkComplete);
  ISOKERN_DRIVER_FUNCTION(link_destroy, cuLinkDestroy);
  ISOKERN_DRIVER_FUNCTION(load, cuModuleLoadData);
  ISOKERN_DRIVER_FUNCTION(unload, cuModuleUnload);
  ISOKERN_DRIVER_FUNCTION(find_function, cuModuleGetFunction);
  ISOKERN_DRIVER_FUNCTION(set_attribute, cuFuncSetAttribute);
  ISOKERN_DRIVER_FUNCTION(launch, cuLaunchKernel);
#undef ISOKERN_DRIVER_FUNCTION
};

const Driver& driver() {
  static const Driver functions;
  return functions;
}

void check_driver(CUresult status, const char* action, const char* log = "") {
  if (status == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  driver().error_string(status, &reason);
  const std::string message =
      fmt::format("CUDA could not {}: {}{}{}", action, reason == nullptr ? "unknown error" : reason,
                  *log == 0 ? "" : "\n", log);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(message);
  throw BackendError(message);
}

/// Machine code for the current GPU.
std::string assemble(std::string ptx) {
  std::array<char, 2048> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const auto check = [&](CUresult status) { check_driver(status, "compile a kernel", log.data()); };

  CUlinkState link = nullptr;
  check(driver().link_create(options.size(), options.data(), values.data(), &link));
  const std::unique_ptr<CUlinkState_st, decltype(Driver::link_destroy)> owner(link, driver().link_destroy);
  check(
      driver().link_add(link, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "isokern", 0, nullptr, nullptr));
  void* cubin = nullptr;
  size_t bytes = 0;
  check(driver().link_complete(link, &cubin, &bytes));
  return {static_cast<const char*>(cubin), bytes};
}

}  // namespace

class CudaKernel::Module {
 public:
  Module(const Device& device, const std::string& ptx, const char* entry) : index_(device.index()) {
    const CudaDeviceGuard guard(index_);
    const RelaxedCapture relaxed;
    int driver_version = 0;
    check_cuda(cudaDriverGetVersion(&driver_version), "read the driver's version");
    const std::string driver_name = fmt::format("CUDA {}", driver_version);
    const ProgramKey key{ptx, describe(device).model, driver_name};
    const ProgramCache cache;
    if (const auto kept = cache.find(key); kept && load(*kept, entry) == CUDA_SUCCESS) return;
    const std::string cubin = assemble(ptx);
    check_driver(load(cubin, entry), "load a kernel");
    cache.store(key, cubin);
  }
  ~Module() {
    release_on(index_, [&] { driver().unload(module_); });
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  CUfunction function() const { return function_; }

 private:
  CUresult load(const std::string& cubin, const char* entry) {
    CUresult status = driver().load(&module_, cubin.data());
    if (status != CUDA_SUCCESS) return status;
    status = driver().find_function(&function_, module_, entry);
    if (status != CUDA_SUCCESS) driver().unload(module_);
    return status;
  }

  int index_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

CudaKernel::CudaKernel(const Device& device, const std::string& ptx, const char* entry, int shared_bytes)
    : device_(device),
      shared_bytes_(shared_bytes),
      default_queue_(backend_of(device).default_queue(device.index())),
      module_(std::make_shared<Module>(device, ptx, entry)) {
  if (shared_bytes == 0) return;
  const CudaDeviceGuard guard(device.index());
  check_driver(driver().set_attribute(module_->function(), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      shared_bytes),
               "reserve shared memory");
}

CudaKernel::~CudaKernel() { default_queue_->release_when_idle(std::move(module_), 0); }

void CudaKernel::launch(int64_t blocks, int threads, void* argument) const {
  const Stream stream = Stream::current(device_);
  const CudaDeviceGuard guard(device_.index());
  Queue::of(stream).keep_for_replays(module_);
  check_driver(
      driver().launch(module_->function(), static_cast<unsigned>(blocks), 1, 1, threads, 1, 1, shared_bytes_,
                      static_cast<CUstream>(stream.native_handle()), &argument, nullptr),
      "launch a kernel");
}

}  // namespace isokern::detail
