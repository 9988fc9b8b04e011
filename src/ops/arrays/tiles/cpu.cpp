#include <algorithm>
#include <cstring>
#include <limits>

#include "core/dtypes.hpp"
#include "math/dialect.hpp"
#include "ops/arrays/tiles/moves.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arrays/tiles/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/arrays/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::tiles::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE T same(T value) {
  return value;
}
template <class T>
HWY_INLINE uint32_t nonzero(T value) {
  return value != 0 ? 1 : 0;
}
template <class To>
HWY_INLINE int32_t clamped(int32_t value) {
  return std::clamp<int32_t>(value, std::numeric_limits<To>::min(), std::numeric_limits<To>::max());
}
HWY_INLINE float from_float16(uint16_t bits) { return bit_cast<float>(dialect::widen_float16(bits)); }
HWY_INLINE float from_bfloat16(uint16_t bits) { return bit_cast<float>(dialect::widen_bfloat16(bits)); }

/// The compiler vectorises this loop.
template <class From, class To, auto Rule = same<From>>
void convert(const void* from, void* to, int64_t count) {
  const auto* __restrict values = static_cast<const From*>(from);
  auto* __restrict results = static_cast<To*>(to);
  // NOLINTNEXTLINE(bugprone-signed-char-misuse)
  for (int64_t i = 0; i < count; ++i) results[i] = static_cast<To>(Rule(values[i]));
}

template <class To>
MoveKernels::Convert converter_to(DType from) {
  if (from == DType::boolean) return convert<uint8_t, To, nonzero<uint8_t>>;
  if constexpr (std::is_floating_point_v<To>) {
    if (from == DType::float16) return convert<uint16_t, To, from_float16>;
    if (from == DType::bfloat16) return convert<uint16_t, To, from_bfloat16>;
  }
  return visit_dtype(from, [&]<class From>(From) -> MoveKernels::Convert {
    if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
      refuse_dtype(from);
    } else if constexpr (sizeof(From) == sizeof(To) && std::is_integral_v<From> == std::is_integral_v<To>) {
      return nullptr;
    } else {
      return convert<From, To>;
    }
  });
}

MoveKernels::Convert converter(DType from, DType to, bool clamps) {
  if (itemsize(to) == 8) return is_float(to) ? converter_to<double>(from) : converter_to<uint64_t>(from);
  if (itemsize(to) == 4) return is_float(to) ? converter_to<float>(from) : converter_to<uint32_t>(from);
  if (to == DType::float16) return convert<uint32_t, uint16_t, dialect::round_to_float16>;
  if (to == DType::bfloat16) return convert<uint32_t, uint16_t, dialect::round_to_bfloat16>;
  if (to == DType::boolean) return convert<uint32_t, uint8_t, nonzero<uint32_t>>;
  if (clamps && to == DType::int8) return convert<int32_t, int8_t, clamped<int8_t>>;
  if (clamps && to == DType::int16) return convert<int32_t, int16_t, clamped<int16_t>>;
  return itemsize(to) == 1 ? convert<uint32_t, uint8_t> : convert<uint32_t, uint16_t>;
}

/// The processor's own prefetcher needs a few misses to notice a run, and forgets it at the end of a page.
HWY_INLINE void prefetch_run(const void* first, int64_t bytes) {
  constexpr int64_t kMostBytes = 1024;
  const auto start = reinterpret_cast<uintptr_t>(first);
  for (uintptr_t line = start & -64; line < start + std::min(bytes, kMostBytes); line += 64)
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
  const int64_t runs_ahead = plane.is_far ? std::clamp<int64_t>(2048 / bytes, 1, 16) : 0;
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
  constexpr int64_t kRunsAhead = 8;
  const Walk::Axis& inner = plane.inner;
  const Walk::Axis& outer = plane.outer;
  if (plane.loads) {
    return for_each_piece(inner.extent, kHeight, [&](int64_t i) HWY_ATTR {
      for (int64_t k = 0; plane.is_far && k < kHeight; ++k)
        prefetch_run(from + (i + k + kRunsAhead) * inner.input, outer.extent * sizeof(T));
      transpose_band(d, plane, from + i * inner.input, 1, to + i, outer.output, outer.extent, kPatchWidth<T>);
    });
  }
  for_each_piece(outer.extent, kPatchWidth<T>, [&](int64_t o) HWY_ATTR {
    for (int64_t k = 0; plane.is_far && k < kPatchWidth<T>; ++k)
      prefetch_run(to + (o + k + kRunsAhead) * outer.output, inner.extent * sizeof(T));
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
      const auto low = load_once(from + 2 * i);
      const auto high = load_once(from + 2 * i + kLanes<T>);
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
  const Walk::Axis& inner = plane.inner;
  const Walk::Axis& outer = plane.outer;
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

const MoveKernels* move_kernels() {
  static constexpr MoveKernels kKernels{converter, copy_runs<std::max(HWY_MAX_BYTES, 16)>, transpose};
  return &kKernels;
}

}  // namespace isokern::detail::tiles::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::tiles {

HWY_EXPORT(move_kernels);

const MoveKernels& MoveKernels::best() { return *HWY_DYNAMIC_DISPATCH(move_kernels)(); }

}  // namespace isokern::detail::tiles
#endif
