#include "bench/suite.hpp"

// The peer of OpenCL and WebGPU is isokern's own CUDA path on the same card.
namespace isokern::bench {

std::optional<Device> cuda_twin(const Device& device) {
  if (!device.is_gpu() || device.kind() == DeviceKind::cuda) return std::nullopt;
  for (const DeviceInfo& info : devices()) {
    if (info.name == device.name() && info.same_as.starts_with("cuda")) return Device(info.same_as);
  }
  return std::nullopt;
}

Peers Peers::jit() {
  const auto none = [](const Device&, const Array&, const Array&) { return std::vector<Contender>(); };
  // These back ends hand a contiguous copy straight to the driver.
  const auto copy_on = [](const Stream& stream, const Array& to, const Array& from) {
    const StreamScope scope(stream);
    isokern::copy(to, from);
  };
  return {none, none, time_on_host, cpu().select, copy_on};
}

}  // namespace isokern::bench
