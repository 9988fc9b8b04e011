#include <fmt/format.h>

#include "bench/inputs.hpp"
#include "bench/suite.hpp"
#include "isokern/dsp/convolve.hpp"
#include "isokern/dsp/fft.hpp"

// The peers of these rows are Python's, in bench/python. Here they meet a copy, and OpenCL and WebGPU meet
// CUDA.
namespace isokern::bench {
namespace {

using Operation =
    std::function<Array(const Array& input, const Device& device, const std::optional<Array>& out)>;

Workload workload_of(const Device& device, const Array& host, const Operation& operation,
                     bool from_host = false) {
  const Array expected = operation(host, Device("serial"), {});
  const Array input = from_host ? Array::pinned(host.shape(), host.dtype(), device) : host.to(device);
  if (from_host) copy(input, host);
  const Array output = from_host ? Array::pinned(expected.shape(), expected.dtype(), device)
                                 : Array::empty(expected.shape(), expected.dtype(), device);
  Workload work{input.size_bytes() + output.size_bytes(), output, expected,
                [=] { operation(input, device, output); }};
  if (device.kind() == DeviceKind::webgpu) work.own_tolerance = 1e-5;
  if (from_host) work.yardsticks = bare_copies(device, input, output);
  return work;
}

Case convolution(int bits, int64_t count, bool from_host = false) {
  return {
      fmt::format("convolve float32 2^{}, {} taps{}", bits, count, from_host ? " host to host, pinned" : ""),
      [=](const Device& device) {
        const Array taps = random_array({count}, DType::float32, 2);
        const Array resident = taps.to(device);
        return workload_of(
            device, random_array({int64_t{1} << bits}, DType::float32, 1),
            [=](const Array& signal, const Device& on, const std::optional<Array>& out) {
              return dsp::convolve(signal, on.is_gpu() ? resident : taps, {.device = on, .out = out});
            },
            from_host);
      }};
}

Case transform(int bits, int64_t length) {
  return {fmt::format("fft complex64 2^{}, rows of {}", bits, length), [=](const Device& device) {
            return workload_of(device,
                               random_array({(int64_t{1} << bits) / length, length}, DType::complex64, 1),
                               [](const Array& rows, const Device& on, const std::optional<Array>& out) {
                                 return dsp::fft(rows, {.device = on, .out = out});
                               });
          }};
}

}  // namespace

std::vector<Case> signal_cases(const Device& device) {
  const int bits = is_real_gpu(device) ? 26 : 22;
  std::vector<Case> cases;
  for (const int64_t taps : {16, 64, 1024, 16384}) cases.push_back(convolution(bits, taps));
  for (const int64_t length : {1024, 1000, 1 << 16, 1 << 20}) cases.push_back(transform(bits - 1, length));
  cases.push_back(convolution(12, 256));
  if (device.kind() == DeviceKind::cuda) cases.push_back(convolution(28, 1024, true));
  return cases;
}

}  // namespace isokern::bench
