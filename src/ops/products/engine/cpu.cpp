#include <bit>
#include <functional>
#include <type_traits>
#include <utility>

#include "core/dtypes.hpp"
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

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

template <class T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

/// A tile's sums, in registers.
template <class T, int Rows, int Vectors>
class TileSums {
 public:
  HWY_INLINE explicit TileSums(const ChainTile& tile) : tile_(tile), pitch_(tile.pitch) {
#pragma GCC unroll 24
    for (int s = 0; s < kSums; ++s) sums_[s] = hn::Zero(Tag());
    if (tile.continues) {
      add_from(reinterpret_cast<const T*>(tile.sums));
    } else {
      prefetch(reinterpret_cast<const T*>(tile.sums));
      for (uint64_t levels = tile.levels; levels != 0; levels &= levels - 1) prefetch(lowest_of(levels));
    }
  }

  HWY_INLINE void add_term(const T* a, const Vector<T>* columns) {
#pragma GCC unroll 24
    for (int s = 0; s < kSums; ++s)
      sums_[s] =
          multiply_add<T>(hn::Set(Tag(), a[s / Vectors * kPackedRowPitch]), columns[s % Vectors], sums_[s]);
  }

  HWY_INLINE void store() {
    for (uint64_t levels = tile_.levels; levels != 0; levels &= levels - 1) add_from(lowest_of(levels));
    T* const to = reinterpret_cast<T*>(tile_.sums);
#pragma GCC unroll 24
    for (int s = 0; s < kSums; ++s) hn::Store(sums_[s] + hn::Zero(Tag()), Tag(), to + place(s));
  }

 private:
  using Tag = hn::ScalableTag<T>;
  static constexpr int kSums = Rows * Vectors;

  HWY_INLINE int64_t place(int sum) const { return sum / Vectors * pitch_ + sum % Vectors * kLanes<T>; }

  HWY_INLINE const T* lowest_of(uint64_t levels) const {
    return reinterpret_cast<const T*>(tile_.stack) +
           lowest_bit(static_cast<int64_t>(levels)) * tile_.level_size;
  }

  HWY_INLINE void add_from(const T* earlier) {
#pragma GCC unroll 24
    for (int s = 0; s < kSums; ++s) sums_[s] = hn::Load(Tag(), earlier + place(s)) + sums_[s];
  }

  HWY_INLINE void prefetch(const T* sums) const {
    for (int row = 0; row < Rows; ++row) {
      for (int v = 0; v < Vectors; ++v) __builtin_prefetch(sums + row * pitch_ + v * kLanes<T>, 0, 2);
    }
  }

  const ChainTile& tile_;
  int64_t pitch_;
  Vector<T> sums_[kSums];
};

template <class T, int Rows, int Vectors>
void multiply_tile(const ChainTile& tile) {
  TileSums<T, Rows, Vectors> sums(tile);
  const int64_t pitch = tile.b_pitch;
  const int64_t ahead = tile.ahead;
  const T* b = reinterpret_cast<const T*>(tile.b);
  for (const T *a = reinterpret_cast<const T*>(tile.a), *end = a + tile.terms; a < end; ++a, b += pitch) {
    Vector<T> columns[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      columns[v] = hn::LoadU(hn::ScalableTag<T>(), b + v * kLanes<T>);
      if (v * sizeof(Vector<T>) % 64 == 0) __builtin_prefetch(b + ahead + v * kLanes<T>);
    }
    sums.add_term(a, columns);
  }
  sums.store();
}

/// Loads the square at term `first` of chains that are `pitch` apart, and gives a vector for each term.
template <class T>
HWY_INLINE void load_turned(const T* chains, int64_t pitch, int64_t first, Vector<T> (&square)[kLanes<T>]) {
  const hn::ScalableTag<T> d;
  // As much of the next chains is prefetched, in the order of their memory.
  const T* next =
      chains + (kLanes<T> + first * kLanes<T> / kChainLength) * pitch + first * kLanes<T> % kChainLength;
#pragma GCC unroll 16
  for (int64_t row = 0; row < kLanes<T>; ++row) {
    square[row] = hn::LoadU(d, chains + row * pitch + first);
    if (row * sizeof(Vector<T>) % 64 == 0) __builtin_prefetch(next + row * kLanes<T>, 0, 2);
  }
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int round = 0; round < std::countr_zero<uint64_t>(kLanes<T>); ++round) {
    Vector<T> dealt[kLanes<T>];
#pragma GCC unroll 8
    for (int64_t pair = 0; pair < kLanes<T> / 2; ++pair) {
      dealt[pair] = hn::ConcatEven(d, square[2 * pair + 1], square[2 * pair]);
      dealt[pair + kLanes<T> / 2] = hn::ConcatOdd(d, square[2 * pair + 1], square[2 * pair]);
    }
#pragma GCC unroll 16
    for (int64_t row = 0; row < kLanes<T>; ++row) square[row] = dealt[row];
  }
#endif
}

template <class T, int Rows>
void multiply_turning(const ChainTile& tile) {
  TileSums<T, Rows, 1> sums(tile);
  for (int64_t first = 0; first < tile.terms; first += kLanes<T>) {
    Vector<T> terms[kLanes<T>];
    load_turned(reinterpret_cast<const T*>(tile.b), tile.b_pitch, first, terms);
#pragma GCC unroll 16
    for (int64_t k = 0; k < kLanes<T>; ++k)
      sums.add_term(reinterpret_cast<const T*>(tile.a) + first + k, terms + k);
  }
  sums.store();
}

/// The total of a chain for each lane, whose terms are all neighbours.
template <class T>
HWY_NOINLINE T total_of_lanes(const T* a, const T* b) {
  const hn::ScalableTag<T> d;
  Vector<T> sums = hn::Zero(d);
  for (int64_t first = 0; first < kChainLength; first += kLanes<T>) {
    Vector<T> left[kLanes<T>];
    Vector<T> right[kLanes<T>];
    load_turned(a, kChainLength, first, left);
    load_turned(b, kChainLength, first, right);
#pragma GCC unroll 16
    for (int64_t k = 0; k < kLanes<T>; ++k) sums = multiply_add<T>(left[k], right[k], sums);
  }
  T totals[kLanes<T>];
  hn::StoreU(sums, d, totals);
  sweep_up(std::plus<T>(), totals);
  return totals[kLanes<T> - 1];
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
  constexpr int kChains = 4;
  if (terms <= kChainLength) return total_of_chains<1>(a, b, step, terms);
  if (terms == kLanes<T> * kChainLength && step.a == 1 && step.b == 1) return total_of_lanes(a, b);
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

template <class T, size_t... Size>
const CpuProductKernels* kernels_of(std::index_sequence<Size...> /*sizes*/) {
  static constexpr CpuProductKernels kKernels = [] {
    constexpr auto kRows = CpuProductKernels::kTileRows;
    CpuProductKernels kernels{.lanes = kLanes<T>,
                              .tile_columns = kTileVectors * kLanes<T>,
                              .wide = {multiply_tile<T, kRows[Size], kTileVectors>...},
                              .narrow = {multiply_tile<T, kRows[Size], 1>...},
                              .turning = {},
                              .gather = gather_patches<hwy::MakeSigned<T>>,
                              .multiply_each = multiply_each<T>};
    if constexpr (std::is_floating_point_v<T>) kernels.turning = {multiply_turning<T, kRows[Size]>...};
    return kernels;
  }();
  return &kKernels;
}

}  // namespace

const CpuProductKernels* product_kernels(DType dtype) {
  constexpr std::make_index_sequence<CpuProductKernels::kTileRows.size()> kSizes;
  if (is_float(dtype))
    return dtype == DType::float32 ? kernels_of<float>(kSizes) : kernels_of<double>(kSizes);
  return itemsize(dtype) == 4 ? kernels_of<uint32_t>(kSizes) : kernels_of<uint64_t>(kSizes);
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
