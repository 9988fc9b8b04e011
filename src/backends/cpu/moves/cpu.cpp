#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/moves/planes.hpp"
#include "backends/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/moves/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::moves::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr int64_t kLanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class Word>
void copy_words(Axis inner, Axis outer, const char* source, char* destination) {
  if (inner.extent < std::min(outer.extent, tuning::cpu::kSmallestPlaneElements / 2)) std::swap(inner, outer);
  for (int64_t run = 0; run < outer.extent; ++run) {
    const Word* __restrict from = reinterpret_cast<const Word*>(source) + run * outer.input;
    Word* __restrict to = reinterpret_cast<Word*>(destination) + run * outer.output;
    // The compiler vectorises the loops of constant strides: broadcasts, reversals and the parts of pairs.
    if (inner.output == 1 && inner.input == 0) {
      std::fill_n(to, inner.extent, *from);
    } else if (inner.output == 1 && inner.input == -1) {
      for (int64_t i = 0; i < inner.extent; ++i) to[i] = from[-i];
    } else if (inner.output == 1 && inner.input == 2) {
      for (int64_t i = 0; i < inner.extent; ++i) to[i] = from[2 * i];
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < inner.extent; ++i) to[i * inner.output] = from[i * inner.input];
    }
  }
}

void copy_one_by_one(const Plane& plane, const char* from, char* to) {
  switch (plane.element_bytes) {
    case 1: return copy_words<uint8_t>(plane.inner, plane.outer, from, to);
    case 2: return copy_words<uint16_t>(plane.inner, plane.outer, from, to);
    case 4: return copy_words<uint32_t>(plane.inner, plane.outer, from, to);
    default: return copy_words<uint64_t>(plane.inner, plane.outer, from, to);
  }
}

/// The processor's own prefetcher needs a few misses to notice a run, and forgets it at the end of a page.
HWY_INLINE void prefetch_run(const void* first, int64_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(first);
  for (uintptr_t line = start & -64; line < start + std::min(bytes, tuning::cpu::kPrefetchedRunBytes);
       line += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(line), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

/// Runs are copied in pieces of the most bytes that fit. The first and the last overlap the others, whose
/// stores are aligned.
template <int64_t Piece>
void copy_runs(const Plane& plane, const char* from, char* to) {
  const int64_t bytes = plane.inner.extent * plane.element_bytes;
  if constexpr (Piece > 1) {
    if (bytes < Piece) return copy_runs<Piece / 2>(plane, from, to);
  }
  const auto copy_piece = [&](int64_t at) HWY_ATTR {
    char __attribute__((vector_size(Piece))) piece;
    std::memcpy(&piece, from + at, Piece);
    std::memcpy(to + at, &piece, Piece);
  };
  const int64_t from_stride = plane.outer.input * plane.element_bytes;
  const int64_t to_stride = plane.outer.output * plane.element_bytes;
  const int64_t runs_ahead = plane.is_far ? std::clamp<int64_t>(tuning::cpu::kCopiedBytesAhead / bytes, 1,
                                                                tuning::cpu::kMostCopiedRunsAhead)
                                          : 0;
  const bool loads = plane.loads;
  for (int64_t left = plane.outer.extent; left > 0; --left, from += from_stride, to += to_stride) {
    if (runs_ahead > 0)
      prefetch_run(loads ? from + runs_ahead * from_stride : to + runs_ahead * to_stride, bytes);
    copy_piece(0);
    for (int64_t at = Piece - reinterpret_cast<uintptr_t>(to) % Piece; at < bytes - Piece; at += Piece)
      copy_piece(at);
    copy_piece(bytes - Piece);
  }
}

#if HWY_TARGET == HWY_SCALAR
bool transpose(const Plane& /*plane*/, const char* /*from*/, char* /*to*/) { return false; }
#else
template <class T>
constexpr int64_t kPatchWidth = 16 / sizeof(T);

/// Transposes as many rows as a vector has lanes, of 16 bytes each.
template <class D, class T>
HWY_INLINE void transpose_patch(D d, const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  const auto row = [&](int64_t k) HWY_ATTR {
    const hn::Full128<T> block;
    if constexpr (hn::MaxLanes(D()) == kPatchWidth<T>) {
      return hn::LoadU(block, from + k * from_stride);
    } else {
      return hn::Combine(d, hn::LoadU(block, from + (k + kPatchWidth<T>)*from_stride),
                         hn::LoadU(block, from + k * from_stride));
    }
  };
  const auto store_both = [&](auto first, auto second, T* at) HWY_ATTR {
    hn::StoreU(hn::InterleaveLower(d, first, second), d, at);
    hn::StoreU(hn::InterleaveUpper(d, first, second), d, at + to_stride);
  };
  if constexpr (kPatchWidth<T> == 2) {
    store_both(row(0), row(1), to);
  } else {
    const auto r0 = row(0), r1 = row(1), r2 = row(2), r3 = row(3);
    store_both(hn::InterleaveLower(d, r0, r2), hn::InterleaveLower(d, r1, r3), to);
    store_both(hn::InterleaveUpper(d, r0, r2), hn::InterleaveUpper(d, r1, r3), to + 2 * to_stride);
  }
}

/// Calls `body` with the starts of pieces that cover [0, extent); the last overlaps the one before.
template <class Body>
HWY_INLINE void for_each_piece(int64_t extent, int64_t piece, const Body& body) {
  for (int64_t at = 0; at < extent; at += piece) body(std::min(at, extent - piece));
}

/// Transposes the patches along an axis that has these steps; the last overlaps the one before.
template <class D, class T>
HWY_INLINE void transpose_band(D d, const Plane& plane, const T* from, int64_t from_step, T* to,
                               int64_t to_step, int64_t extent, int64_t piece) {
  const int64_t from_stride = plane.inner.input;
  const int64_t to_stride = plane.outer.output;
  const T* last_from = from + (extent - piece) * from_step;
  T* last_to = to + (extent - piece) * to_step;
  for (int64_t left = extent; left > piece; left -= piece, from += piece * from_step, to += piece * to_step)
    transpose_patch(d, from, from_stride, to, to_stride);
  transpose_patch(d, last_from, from_stride, last_to, to_stride);
}

/// The far side is gone through in the order of its memory, a few runs at a time.
template <class D, class T>
void transpose_patches(D d, const Plane plane, const T* from, T* to) {
  constexpr int64_t kHeight = hn::MaxLanes(D());
  const Axis& inner = plane.inner;
  const Axis& outer = plane.outer;
  if (plane.loads) {
    return for_each_piece(inner.extent, kHeight, [&](int64_t i) HWY_ATTR {
      for (int64_t k = 0; plane.is_far && k < kHeight; ++k)
        prefetch_run(from + (i + k + tuning::cpu::kTransposedRunsAhead) * inner.input,
                     outer.extent * sizeof(T));
      transpose_band(d, plane, from + i * inner.input, 1, to + i, outer.output, outer.extent, kPatchWidth<T>);
    });
  }
  for_each_piece(outer.extent, kPatchWidth<T>, [&](int64_t o) HWY_ATTR {
    for (int64_t k = 0; plane.is_far && k < kPatchWidth<T>; ++k)
      prefetch_run(to + (o + k + tuning::cpu::kTransposedRunsAhead) * outer.output, inner.extent * sizeof(T));
    transpose_band(d, plane, from + o, inner.input, to + o * outer.output, 1, inner.extent, kHeight);
  });
}

/// From `count` packed pairs or triples to as many rows.
template <class T>
void deinterleave(int64_t width, int64_t count, const T* from, T* to, int64_t stride) {
  const hn::ScalableTag<T> d;
  for_each_piece(count, hn::MaxLanes(d), [&](int64_t i) HWY_ATTR {
    hn::Vec<decltype(d)> first, second, third;
    if (width == 2) {
      auto low = hn::LoadU(d, from + 2 * i);
      auto high = hn::LoadU(d, from + 2 * i + kLanes<T>);
#if HWY_TARGET <= HWY_AVX2
      asm("" : "+v"(low.raw), "+v"(high.raw));  // GCC would load each twice.
#endif
      first = hn::ConcatEven(d, high, low);
      second = hn::ConcatOdd(d, high, low);
    } else {
      hn::LoadInterleaved3(d, from + 3 * i, first, second, third);
      hn::StoreU(third, d, to + 2 * stride + i);
    }
    hn::StoreU(first, d, to + i);
    hn::StoreU(second, d, to + stride + i);
  });
}

template <class T>
void interleave(int64_t width, int64_t count, const T* from, int64_t stride, T* to) {
  const hn::ScalableTag<T> d;
  for_each_piece(count, hn::MaxLanes(d), [&](int64_t i) HWY_ATTR {
    const auto first = hn::LoadU(d, from + i);
    const auto second = hn::LoadU(d, from + stride + i);
    if (width == 2) return hn::StoreInterleaved2(first, second, d, to + 2 * i);
    hn::StoreInterleaved3(first, second, hn::LoadU(d, from + 2 * stride + i), d, to + 3 * i);
  });
}

template <class T>
bool transpose_words(const Plane& plane, const T* from, T* to) {
  // Wider patches would read more rows at once than a set of the first cache holds.
  const hn::CappedTag<T, 2 * kPatchWidth<T>> tall;
  const Axis& inner = plane.inner;
  const Axis& outer = plane.outer;
  if (outer.extent <= 3 && inner.input == outer.extent && inner.extent >= kLanes<T>) {
    deinterleave(outer.extent, inner.extent, from, to, outer.output);
  } else if (inner.extent <= 3 && outer.output == inner.extent && outer.extent >= kLanes<T>) {
    interleave(inner.extent, outer.extent, from, inner.input, to);
  } else if (std::min(inner.extent, outer.extent) < kPatchWidth<T>) {
    return false;
  } else if (inner.extent >= static_cast<int64_t>(hn::MaxLanes(tall))) {
    transpose_patches(tall, plane, from, to);
  } else {
    transpose_patches(hn::Full128<T>(), plane, from, to);
  }
  return true;
}

bool transpose(const Plane& plane, const char* from, char* to) {
  if (plane.element_bytes == 4)
    return transpose_words(plane, reinterpret_cast<const float*>(from), reinterpret_cast<float*>(to));
  return plane.element_bytes == 8 &&
         transpose_words(plane, reinterpret_cast<const double*>(from), reinterpret_cast<double*>(to));
}
#endif

}  // namespace

const PlaneKernels* plane_kernels() {
  static constexpr PlaneKernels kKernels{copy_runs<std::max(HWY_MAX_BYTES, 16)>, transpose, copy_one_by_one};
  return &kKernels;
}

}  // namespace isokern::detail::moves::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::moves {

HWY_EXPORT(plane_kernels);

const PlaneKernels& PlaneKernels::best() { return *HWY_DYNAMIC_DISPATCH(plane_kernels)(); }

}  // namespace isokern::detail::moves
#endif
