// What the scans of a block in scratch memory share. Included once for each SIMD target.
#if defined(ISOKERN_PLANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_PLANES_INL
#undef ISOKERN_PLANES_INL
#else
#define ISOKERN_PLANES_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "ops/arrays/lines.hpp"
#include "ops/arrays/scan/prefetcher.hpp"
#include "ops/arrays/vector_ops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// A block is stored in planes: its values, and where there are segments, masks of their heads.
template <class Operator>
struct Planes {
  using T = typename Operator::Element;
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr bool kSegmented = kIsSegmented<Operator>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  struct Pack {
    V value;
    V head;
  };

  static HWY_INLINE Pack join(const Operator& op, const Pack& earlier, const Pack& later) {
    if constexpr (kSegmented) {
      return {hn::IfVecThenElse(later.head, later.value, combine(op.inner, earlier.value, later.value)),
              hn::Or(earlier.head, later.head)};
    } else {
      return {combine(op, earlier.value, later.value), earlier.head};
    }
  }

  /// `heads` leads from a value to the mask of its head.
  static HWY_INLINE Pack load(const T* values, int64_t heads) {
    return {hn::Load(D(), values), kSegmented ? hn::Load(D(), values + heads) : hn::Zero(D())};
  }

  static HWY_INLINE void store(const Pack& pack, T* values, int64_t heads) {
    hn::Store(pack.value, D(), values);
    if constexpr (kSegmented) hn::Store(pack.head, D(), values + heads);
  }

  static void widen_heads(const ArrayLine<Operator>& line, int64_t offset, int64_t size,
                          T* __restrict masks) {
    const uint8_t* __restrict flags = line.heads + offset;
    for (int64_t i = 0; i < size; ++i) masks[i] = bit_cast<T>(flags[i] != 0 ? ~BitsOf<T>{0} : 0);
    if (line.is_first(offset)) masks[0] = 0;
  }

  /// Calls `complete(i)` for each group of `results`, and copies them to `output`.
  template <bool Streaming, int64_t Group, class Complete>
  static HWY_INLINE void write_behind(const T* results, T* output, int64_t size, Prefetcher prefetcher,
                                      const Complete& complete) {
    const D d;
    // Stores are aligned, and trail the prefixes so that no load waits on a store that it straddles.
    constexpr int64_t kLag = 16 * kLanes;
    const auto ragged = std::min<int64_t>(size, -reinterpret_cast<uintptr_t>(output) % 64 / sizeof(T));
    int64_t written = ragged;
    for (int64_t i = 0; i < size; i += Group) {
      prefetcher.advance<Group * sizeof(T) / 2>();
      complete(i);
      if (written + kLag > i) continue;
      for (int64_t j = 0; j < Group; j += kLanes) {
        if constexpr (Streaming) {
          hn::Stream(hn::LoadU(d, results + written + j), d, output + written + j);
        } else {
          hn::Store(hn::LoadU(d, results + written + j), d, output + written + j);
        }
      }
      written += Group;
    }
    std::memcpy(output, results, ragged * sizeof(T));
    std::memcpy(output + written, results + written, (size - written) * sizeof(T));
    if constexpr (Streaming) hwy::FlushStream();
  }
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
