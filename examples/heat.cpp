// Heat spreads from the middle of a cube whose faces are kept cold: a 3-D stencil over an MDRange.
#include <utility>

#include "options.hpp"

namespace ik = isokern;
using Field = ik::View<float, 3>;

void step(const ik::MDRange<3>& interior, const Field& now, const Field& next) {
  // Unlike ISOKERN_LAMBDA, this also vectorises on the CPU when nvcc compiles it.
  const auto update = ISOKERN_BODY((int64_t i, int64_t j, int64_t k) {
    const float around = now(i - 1, j, k) + now(i + 1, j, k) + now(i, j - 1, k) + now(i, j + 1, k) +
                         now(i, j, k - 1) + now(i, j, k + 1);
    next(i, j, k) = now(i, j, k) + 0.125F * (around - 6 * now(i, j, k));
  });
  ik::parallel_for(interior, update);
}

void diffuse(const ik::Device& device) {
  const int64_t n = 48;
  Field now(device, n, n, n);
  Field next(device, n, n, n);
  const ik::Slice middle{n / 2 - 4, n / 2 + 4};
  ik::deep_copy(ik::subview(now, middle, middle, middle), 100.0F);

  const ik::MDRange<3> interior(device, {1, 1, 1}, {n - 1, n - 1, n - 1});
  for (int turn = 0; turn < 100; ++turn) {
    step(interior, now, next);
    std::swap(now, next);
  }
  std::printf("hottest %.4f, total %.0f\n%s\n", ik::max(now).item<float>(), ik::sum(now).item<float>(),
              ik::digest(now).c_str());
}

int main(int argc, char** argv) { return run_example(argc, argv, diffuse); }
