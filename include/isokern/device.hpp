#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/dtype.hpp"

#pragma GCC visibility push(default)

namespace isokern {

enum class DeviceKind : uint8_t { cpu, serial, automatic, cuda, opencl, webgpu };

namespace detail {
struct DeviceAccess;
}

/// A place where work runs. A Device that exists is available: naming a missing one throws.
class Device {
 public:
  /// The device `cpu`.
  Device() = default;

  /// Looks up `cpu`, `serial`, `cuda[:N]`, `opencl[:N]`, `webgpu[:N]`, `metal`, `vulkan`, `dx12`, `gpu`
  /// or `auto`, in any letter case.
  /// Throws InvalidArgument for an unknown name and DeviceUnavailable for a missing device.
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}

  DeviceKind kind() const { return kind_; }
  /// The number that the back end gives this GPU; 0 for other devices.
  int index() const { return index_; }
  /// Whether it has memory of its own, as a software adapter does too.
  bool is_gpu() const { return kind_ >= DeviceKind::cuda; }
  /// The canonical name, such as "cuda:0".
  std::string name() const;

  bool operator==(const Device& other) const { return kind_ == other.kind_ && index_ == other.index_; }

 private:
  friend struct detail::DeviceAccess;

  DeviceKind kind_ = DeviceKind::cpu;
  bool is_any_gpu_ = false;  // Named `gpu`, so that a call that it cannot do may rank them again.
  int index_ = 0;
};

/// What a device is and can do.
struct DeviceInfo {
  std::string name;     ///< As Device takes it.
  std::string backend;  ///< "cpu", "cuda", "opencl" or "webgpu".
  std::string model;
  int64_t memory_bytes = 0;  ///< 0 on WebGPU, which does not tell.
  int compute_units = 0;     ///< Processor cores, or a GPU's multiprocessors; 0 on WebGPU.
  bool fp64 = false;
  bool integrated = false;  ///< A GPU that shares the host's memory.
  std::string simd{};       ///< The instruction set in use; empty for a GPU.
  int threads = 0;          ///< The threads in use; 0 for a GPU.
  bool software = false;    ///< Not a GPU, though its back end treats it as one.
  std::string api{};        ///< The OpenCL platform's name, or for WebGPU "vulkan", "metal" or "dx12".
  std::string same_as{};    ///< An earlier device that is the same card, if there is one.
  /// Whether it runs signals and copulas in float32, for which OpenCL must keep subnormals.
  bool fp32_math = true;
  /// Whether it runs what divides in float32, for which OpenCL must round quotients correctly.
  bool fp32_division = true;
};

struct Availability {
  bool available = false;
  std::string reason;  ///< Why not, and what to do; empty when available.

  explicit operator bool() const { return available; }
};

/// Every device present: `cpu`, `serial`, then the GPUs.
std::vector<DeviceInfo> devices();

/// The devices, the back ends that are built in, and why any is unavailable, as a JSON object.
std::string devices_json();

/// Whether the device is present and computes in `dtype`. An unknown name throws InvalidArgument.
Availability availability(std::string_view name, std::optional<DType> dtype = {});
bool is_available(std::string_view name, std::optional<DType> dtype = {});

/// The device for calls that name none and whose input is on the host: the one given to
/// set_default_device, else the variable ISOKERN_DEVICE, else `cpu`.
Device default_device();

/// Sets the default for all threads; std::nullopt clears it.
void set_default_device(std::optional<Device> device);

/// Where this thread's latest operation ran: the way to read what `auto` chose.
std::optional<Device> last_device();

/// The threads that `cpu` uses: the count given to set_threads, else the cores that this process
/// may use, capped by the variable ISOKERN_THREADS. No result depends on it.
int threads();

/// Sets the thread count, from 1 to 1024; std::nullopt clears it.
void set_threads(std::optional<int> count);

/// Waits for all work, ends the worker threads and frees cached memory. Arrays stay valid, a
/// second call does nothing, and a later operation reopens what it needs.
void shutdown();

}  // namespace isokern

#pragma GCC visibility pop
