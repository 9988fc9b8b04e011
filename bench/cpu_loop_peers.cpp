#include <algorithm>
#include <array>

#include "bench/loops.hpp"

namespace isokern::bench {
namespace {

#ifdef _OPENMP
void triad(const float* a, const float* b, float* out, int64_t n, int threads) {
#pragma omp parallel for num_threads(threads)
  for (int64_t i = 0; i < n; ++i) out[i] = a[i] + 3 * b[i];
}

void dot(const float* a, const float* b, float* out, int64_t n, int threads) {
  float sum = 0;
#pragma omp parallel for simd reduction(+ : sum) num_threads(threads)
  for (int64_t i = 0; i < n; ++i) sum += a[i] * b[i];
  *out = sum;
}

void stencil(const float* a, const float* /*b*/, float* out, int64_t n, int threads) {
#pragma omp parallel for collapse(2) num_threads(threads)
  for (int64_t i = 1; i < n - 1; ++i) {
    for (int64_t j = 1; j < n - 1; ++j) {
      for (int64_t at = (i * n + j) * n + 1; at < (i * n + j + 1) * n - 1; ++at)
        out[at] = a[at - n * n] + a[at + n * n] + a[at - n] + a[at + n] + a[at - 1] + a[at + 1] - 6 * a[at];
    }
  }
}

void gemv(const float* a, const float* b, float* out, int64_t n, int threads) {
#pragma omp parallel for num_threads(threads)
  for (int64_t i = 0; i < n; ++i) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < n; ++j) sum += a[i * n + j] * b[j];
    out[i] = sum;
  }
}

void gemm_tile(const float* a, const float* b, float* out, int64_t n) {
  float sums[kGemmTile][kGemmTile] = {};
  float b_tile[kGemmTile][kGemmTile];
  for (int64_t depth = 0; depth < n; depth += kGemmTile) {
    for (int64_t k = 0; k < kGemmTile; ++k) std::copy_n(b + (depth + k) * n, kGemmTile, b_tile[k]);
    for (int64_t i = 0; i < kGemmTile; ++i) {
      for (int64_t k = 0; k < kGemmTile; k += kGemmTerms) {
        for (int64_t j = 0; j < kGemmTile; ++j) {
          for (int m = 0; m < kGemmTerms; ++m) sums[i][j] += a[i * n + depth + k + m] * b_tile[k + m][j];
        }
      }
    }
  }
  for (int64_t i = 0; i < kGemmTile; ++i) std::copy_n(sums[i], kGemmTile, out + i * n);
}

void gemm(const float* a, const float* b, float* out, int64_t n, int threads) {
#pragma omp parallel for collapse(2) num_threads(threads)
  for (int64_t top = 0; top < n; top += kGemmTile) {
    for (int64_t left = 0; left < n; left += kGemmTile)
      gemm_tile(a + top * n, b + left, out + top * n + left, n);
  }
}
#endif

std::vector<Contender> hand_written([[maybe_unused]] const LoopData& data) {
#ifdef _OPENMP
  const auto loop = std::array{triad, dot, stencil, gemv, gemm}.at(static_cast<size_t>(data.loop));
  const int count = data.device.kind() == DeviceKind::serial ? 1 : threads();
  return {{"by hand with OpenMP", [=] { loop(data.a, data.b, data.out, data.n, count); }}};
#else
  return {};
#endif
}

}  // namespace

LoopPeers LoopPeers::cpu() { return {hand_written}; }

}  // namespace isokern::bench
