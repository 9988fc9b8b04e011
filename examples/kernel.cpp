// Runs a kernel of our own, in OpenCL C or WGSL, on each device that takes one.
#include <cstdio>
#include <isokern/isokern.hpp>
#include <numeric>

namespace ik = isokern;

constexpr const char* kOpencl = R"(
kernel void axpy(global float* y, global const float* x, float a) {
  const size_t i = get_global_id(0);
  y[i] += a * x[i];
})";

constexpr const char* kWgsl = R"(
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<uniform> a: f32;

fn axpy(i: u32) {
  y[i] += a * x[i];
})";

int main() try {
  const ik::Kernel axpy("axpy", {.opencl = kOpencl, .wgsl = kWgsl});
  std::vector<float> counting(1000);
  std::iota(counting.begin(), counting.end(), 0.0F);

  for (const ik::DeviceInfo& info : ik::devices()) {
    if (info.backend != "opencl" && info.backend != "webgpu") continue;
    const ik::Device device(info.name);
    const ik::Array x = ik::Array::from(counting).to(device);
    const ik::Array y = ik::Array::zeros(x.shape(), ik::DType::float32, device);
    axpy.run(ik::Range(device, x.size()), {y, x, 2.0});
    std::printf("%s: the sum is %.0f\n", info.name.c_str(), ik::sum(y).item<float>());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
