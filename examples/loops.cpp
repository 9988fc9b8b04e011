// A kernel of your own beside the built-in operations: pi by the midpoint rule.
// Usage: loops [DEVICE]
#include <cstdio>
#include <exception>
#include <isokern/isokern.hpp>

namespace ik = isokern;

double integrate(const ik::Device& device, int64_t steps) {
  const ik::Array areas = ik::Array::empty({steps}, ik::DType::float64, device);
  auto* area = areas.data<double>();
  const double width = 1 / static_cast<double>(steps);
  ik::parallel_for(
      ik::Range(device, steps), ISOKERN_LAMBDA(int64_t i) {
        const double x = (static_cast<double>(i) + 0.5) * width;
        area[i] = 4 * width / (1 + x * x);
      });
  return ik::sum(areas, {.device = device}).item<double>();
}

int main(int argc, char** argv) try {
  const ik::Device device = argc > 1 ? ik::Device(argv[1]) : ik::default_device();
  std::printf("%.17g\n", integrate(device, 10'000'000));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
