#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "isokern/array.hpp"
#include "isokern/stream.hpp"

namespace isokern::bench {

/// One way to do a row's work. It writes the row's output.
struct Contender {
  std::string name;
  std::function<void()> run;
};

/// A row's work, with its inputs made.
struct Workload {
  int64_t bytes;
  Array output;
  /// What isokern's output must equal bit for bit: the result on `serial`.
  Array expected;
  std::function<void()> ours;
  std::vector<Contender> peers{};
  /// How far a peer's float output may be from the expected one, relative to the largest magnitude.
  double peer_tolerance = 0;
  /// Timed beside the others, but with no output to check.
  std::vector<Contender> yardsticks{};
  /// The same for isokern's own, on a device that promises a bound and not the bits.
  double own_tolerance = 0;
};

/// For an OpenCL or WebGPU device, the same card on CUDA.
std::optional<Device> cuda_twin(const Device& device);

/// The driver's own copies of a host input's bytes to a GPU, and back into `output`.
std::vector<Contender> bare_copies(const Device& gpu, const Array& input, const Array& output);

struct Case {
  std::string name;
  std::function<Workload(const Device&)> prepare;
};

std::vector<Case> array_cases(const Device& device);
std::vector<Case> event_cases(const Device& device);
std::vector<Case> signal_cases(const Device& device);
std::vector<Case> copula_cases(const Device& device);
std::vector<Case> loop_cases(const Device& device);

/// The median milliseconds of each contender, warm. They take turns, so that drift hits all alike.
std::vector<double> time_in_turns(const Device& device, const std::vector<Contender>& contenders);

/// With the host's clock, until the device is idle.
double time_on_host(const Device& device, const std::function<void()>& work);

template <class Make>
std::vector<Contender> for_dtype(DType dtype, const Make& make) {
  if (dtype == DType::uint32) return make(uint32_t{});
  return dtype == DType::float32 ? make(float{}) : make(double{});
}

/// The other libraries on one kind of device. Arrays are contiguous, in its memory, and of uint32 or a float.
struct Peers {
  std::vector<Contender> (*scan)(const Device& device, const Array& input, const Array& output);
  std::vector<Contender> (*sum)(const Device& device, const Array& input, const Array& output);
  /// Times one call, in milliseconds.
  double (*time)(const Device& device, const std::function<void()>& work);

  /// Keeps the peers and the clock on this device for as long as the result lives.
  std::shared_ptr<void> (*select)(const Device& device);

  /// Queues a copy between the host and the stream's GPU: the driver's own, where that can be called.
  void (*copy)(const Stream& stream, const Array& to, const Array& from) = nullptr;

  static Peers cpu();
  static Peers cuda();
  static Peers jit();
};

/// The table of peers for a kind of device. `Table::cuda()` exists only in a build with CUDA.
template <class Table>
Table peers_on(const Device& device) {
  if constexpr (ISOKERN_CUDA_BUILT != 0) {
    if (device.kind() == DeviceKind::cuda) return Table::cuda();
  }
  return device.is_gpu() ? Table::jit() : Table::cpu();
}

}  // namespace isokern::bench
