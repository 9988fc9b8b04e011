#include <algorithm>
#include <functional>
#include <type_traits>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "isokern/detail/tree.hpp"
#include "math/cpu_targets.hpp"
#include "ops/products/engine/cpu_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/products/engine/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "math/lanes-inl.hpp"
#include "ops/products/engine/patches-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

// With six rows, the sums take three quarters of the registers.
constexpr int kTileVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

template <class T, class V>
HWY_INLINE V multiply_add(V a, V b, V sum) {
  if constexpr (std::is_integral_v<T>) {
    return a * b + sum;
  } else if constexpr (std::is_same_v<T, V>) {
    return dialect::fused(a, b, sum);
  } else {
    return Lanes<T>::fma(a, b, sum);
  }
}

template <class T, int Rows, int Vectors>
void multiply_tile(const ChainTile& tile) {
  constexpr int kSums = Rows * Vectors;
  constexpr int64_t kTermsAhead = 8;
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  constexpr int64_t kLine = 64 / sizeof(T);
  const int64_t pitch = tile.pitch;
  const int64_t b_pitch = tile.b_pitch;
  const auto place = [=](int sum) { return sum / Vectors * pitch + sum % Vectors * kLanes; };
  const auto level = [&](uint64_t bits) {
    return static_cast<const T*>(tile.stack) + lowest_bit(static_cast<int64_t>(bits)) * tile.level_size;
  };
  const auto prefetch_sums = [&](const void* sums) {
    for (int64_t row = 0; row < Rows; ++row) {
      for (int64_t at = 0; at < Vectors * kLanes; at += kLine)
        __builtin_prefetch(static_cast<const T*>(sums) + row * pitch + at, 0, 2);
    }
  };

  hn::Vec<decltype(d)> sums[kSums];
#pragma GCC unroll 24
  for (int s = 0; s < kSums; ++s) sums[s] = hn::Zero(d);
  if (tile.started != nullptr) {
#pragma GCC unroll 24
    for (int s = 0; s < kSums; ++s) sums[s] = hn::Load(d, static_cast<const T*>(tile.started) + place(s));
  } else {
    prefetch_sums(tile.sums);
    for (uint64_t bits = tile.levels; bits != 0; bits &= bits - 1) prefetch_sums(level(bits));
  }
  const T* b = static_cast<const T*>(tile.b);
  for (const T *a = static_cast<const T*>(tile.a), *end = a + tile.terms; a < end; ++a, b += b_pitch) {
    hn::Vec<decltype(d)> columns[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      columns[v] = hn::LoadU(d, b + v * kLanes);
      if (v * kLanes % kLine == 0) __builtin_prefetch(b + kTermsAhead * b_pitch + v * kLanes);
    }
#pragma GCC unroll 24
    for (int s = 0; s < kSums; ++s)
      sums[s] = multiply_add<T>(hn::Set(d, a[s / Vectors * kPackedRowPitch]), columns[s % Vectors], sums[s]);
  }
  for (uint64_t bits = tile.levels; bits != 0; bits &= bits - 1) {
    const T* earlier = level(bits);
#pragma GCC unroll 24
    for (int s = 0; s < kSums; ++s) sums[s] = hn::Load(d, earlier + place(s)) + sums[s];
  }
  T* const to = static_cast<T*>(tile.sums);
#pragma GCC unroll 24
  for (int s = 0; s < kSums; ++s) hn::Store(sums[s] + hn::Zero(d), d, to + place(s));
}

/// The total of so many chains. They run side by side, since each waits for its own last step.
template <int Chains, class T>
HWY_INLINE T total_of_chains(const T* a, const T* b, const ProductOffsets& step, int64_t terms) {
  T sums[Chains] = {};
  for (int64_t term = 0; term < terms; ++term) {
#pragma GCC unroll 8
    for (int chain = 0; chain < Chains; ++chain) {
      const int64_t at = chain * kChainLength + term;
      sums[chain] = multiply_add<T>(a[at * step.a], b[at * step.b], sums[chain]);
    }
  }
  sweep_up(std::plus<T>(), sums);
  return sums[Chains - 1];
}

template <class T>
T total_of_terms(const T* a, const T* b, const ProductOffsets& step, int64_t terms) {
  constexpr int kChains = 8;
  if (terms <= kChainLength) return total_of_chains<1>(a, b, step, terms);
  if (terms == kChains * kChainLength) return total_of_chains<kChains>(a, b, step, kChainLength);
  const int64_t half = block_of_chains(terms) / 2;
  const T earlier = total_of_terms(a, b, step, half);
  return earlier + total_of_terms(a + half * step.a, b + half * step.b, step, terms - half);
}

template <class T>
void multiply_each(const ProductJob& job, const void* a, const void* b, int64_t terms, void* out) {
  const auto [rows, down] = job.rows;
  const auto [columns, across] = job.columns.front();
  const ProductOffsets step = job.terms.front().step;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const T* left = static_cast<const T*>(a) + row * down.a;
      const T* right = static_cast<const T*>(b) + column * across.b;
      const T total = terms <= kChainLength ? total_of_chains<1>(left, right, step, terms)
                                            : total_of_terms(left, right, step, terms);
      static_cast<T*>(out)[row * down.out + column * across.out] = total + T{0};
    }
  }
}

template <class T, int Vectors>
constexpr CpuProductKernels::Tiles tiles_of() {
  constexpr auto kRows = CpuProductKernels::kTileRows;
  return {multiply_tile<T, kRows[0], Vectors>, multiply_tile<T, kRows[1], Vectors>,
          multiply_tile<T, kRows[2], Vectors>, multiply_tile<T, kRows[3], Vectors>};
}

template <class T>
const CpuProductKernels* kernels_of() {
  constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  static constexpr CpuProductKernels kKernels{kLanes,
                                              kTileVectors * kLanes,
                                              tiles_of<T, kTileVectors>(),
                                              tiles_of<T, 1>(),
                                              gather_patches<hwy::MakeSigned<T>>,
                                              multiply_each<T>};
  return &kKernels;
}

}  // namespace

const CpuProductKernels* product_kernels(DType dtype) {
  if (is_float(dtype)) return dtype == DType::float32 ? kernels_of<float>() : kernels_of<double>();
  return itemsize(dtype) == 4 ? kernels_of<uint32_t>() : kernels_of<uint64_t>();
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(product_kernels);

const CpuProductKernels& CpuProductKernels::of(DType dtype) {
  return *HWY_DYNAMIC_DISPATCH(product_kernels)(dtype);
}

}  // namespace isokern::detail
#endif
