// Moves chosen lanes to the front of a vector.
#if defined(ISOKERN_ORDER_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_ORDER_LANES_INL
#undef ISOKERN_ORDER_LANES_INL
#else
#define ISOKERN_ORDER_LANES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::order::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Whether chosen_first() has the other lanes follow.
template <class Tag>
inline constexpr bool kKeepsOthers = hn::MaxLanes(Tag()) <= 8;

/// For each set of lanes, their numbers and then those of the others, in four bits each.
template <int kLanes>
static constexpr auto kLaneOrders = [] {
  std::array<uint32_t, 1 << kLanes> orders{};
  for (size_t chosen = 0; chosen < orders.size(); ++chosen) {
    for (int turn = 2 * kLanes - 1; turn >= 0; --turn) {
      const int lane = turn % kLanes;
      if (((chosen >> lane & 1) != 0) == (turn < kLanes)) orders[chosen] = orders[chosen] << 4 | lane;
    }
  }
  return orders;
}();

template <class Tag>
HWY_INLINE uint32_t bits_of(Tag tag, hn::Mask<Tag> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

/// `chosen` has a bit for each lane. Highway 1.0's Compress would copy its table to the stack at every call.
template <class Tag>
HWY_INLINE hn::Vec<Tag> chosen_first(Tag tag, hn::Vec<Tag> lanes, uint32_t chosen) {
  if constexpr (kKeepsOthers<Tag>) {
    constexpr int kLanes = hn::MaxLanes(Tag());
    const hn::RebindToUnsigned<Tag> words;
    const auto order = hn::Set(words, kLaneOrders<kLanes>[chosen]) >> hn::ShiftLeft<2>(hn::Iota(words, 0));
    return hn::TableLookupLanes(lanes, hn::IndicesFromVec(tag, hn::And(order, hn::Set(words, kLanes - 1))));
  } else {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // The form that zeroes the other lanes waits for the register's last value on Zen 4.
    return {_mm512_mask_compress_epi32(lanes.raw, chosen, lanes.raw)};
#else
    return hn::Compress(lanes, hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&chosen)));
#endif
  }
}

}  // namespace isokern::detail::order::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
