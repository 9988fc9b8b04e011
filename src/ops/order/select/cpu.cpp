#include <algorithm>
#include <bit>
#include <cstring>

#include "isokern/detail/threads.hpp"
#include "ops/order/keys.hpp"
#include "ops/order/select/kernels.hpp"
#include "ops/order/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/order/select/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/order/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::order::HWY_NAMESPACE {
namespace {

// The elements whose bits are handled at once.
constexpr int64_t kGroup = 64;

HWY_INLINE uint64_t group_bits(const uint8_t* flags, int64_t count) {
  const hn::CappedTag<uint8_t, kGroup> tag;
  constexpr int64_t kLanes = hn::MaxLanes(tag);
  uint64_t bits = 0;
  if (kLanes >= 8 && count >= kGroup) {
    uint8_t bytes[16];
    for (int64_t i = 0; i < kGroup; i += kLanes)
      hn::StoreMaskBits(tag, hn::Eq(hn::LoadU(tag, flags + i), hn::Zero(tag)), bytes + i / 8);
    std::memcpy(&bits, bytes, sizeof(bits));
    return ~bits;
  }
  for (int64_t i = 0; i < std::min(count, kGroup); ++i) bits |= uint64_t{flags[i] != 0} << i;
  return bits;
}

void mark_tile(const uint8_t* flags, const Marks& marks, int64_t tile) {
  const int64_t end = std::min((tile + 1) * tuning::select::kTileElements, marks.size);
  size_t count = 0;
  for (int64_t first = tile * tuning::select::kTileElements; first < end; first += kGroup) {
    const uint64_t bits = group_bits(flags + first, end - first);
    std::memcpy(marks.bits + first / 32, &bits, sizeof(bits));
    count += hwy::PopCount(bits);
  }
  marks.counts[tile] = count;
}

/// `Word` is that of the elements, or with `kCounts` of their indices.
template <class Word, bool kCounts>
void gather_tile(const Marks& marks, int64_t tile, const Word* elements, int64_t first_index, Word* chosen) {
  const int64_t end = std::min((tile + 1) * tuning::select::kTileElements, marks.size);
  Word* next = chosen + (tile > 0 ? marks.counts[tile - 1] : 0);
  for (int64_t first = tile * tuning::select::kTileElements; first < end; first += kGroup) {
    uint64_t bits = 0;
    std::memcpy(&bits, marks.bits + first / 32, sizeof(bits));
#if HWY_TARGET <= HWY_AVX2
    if constexpr (sizeof(Word) >= 4) {
      // Whole vectors are stored, so the tile must have room after these elements.
      const hn::ScalableTag<Word> tag;
      constexpr int64_t kLanes = hn::MaxLanes(tag);
      const int64_t room = chosen + marks.counts[tile] - next - std::popcount(bits);
      if (room >= kLanes && std::popcount(bits) > kGroup / kLanes) {
        for (int64_t i = first; i < first + kGroup; i += kLanes, bits >>= kLanes) {
          const uint32_t own = bits & ((1 << kLanes) - 1);
          const auto words = kCounts ? hn::Add(hn::Iota(tag, 0), hn::Set(tag, first_index + i))
                                     : hn::LoadU(tag, elements + i);
          hn::StoreU(chosen_first(tag, words, own), tag, next);
          next += std::popcount(own);
        }
      }
    }
#endif
    if (!kCounts && bits == UINT64_MAX) {
      next = std::copy_n(elements + first, kGroup, next);
      continue;
    }
    for (; bits != 0; bits &= bits - 1) {
      const int64_t i = first + std::countr_zero(bits);
      *next++ = kCounts ? first_index + i : elements[i];
    }
  }
}

template <class Body>
void for_each_tile(const Device& device, const Marks& marks, const Body& body) {
  for_each_task(threads_for(device, marks.size, tuning::select::kGrainElements),
                ceil_div(marks.size, tuning::select::kTileElements), [&](int64_t tile, int) { body(tile); });
}

void mark(const Device& device, const uint8_t* flags, const Marks& marks) {
  for_each_tile(device, marks, [&](int64_t tile) { mark_tile(flags, marks, tile); });
}

void gather(const Device& device, const Marks& marks, const void* elements, int64_t bytes,
            int64_t first_index, void* chosen) {
  for_each_tile(device, marks, [&](int64_t tile) {
    if (elements == nullptr)
      return gather_tile<int64_t, true>(marks, tile, nullptr, first_index, static_cast<int64_t*>(chosen));
    visit_word(bytes, [&]<class Word>(Word) {
      gather_tile<Word, false>(marks, tile, static_cast<const Word*>(elements), 0,
                               static_cast<Word*>(chosen));
    });
  });
}

SelectKernels select_kernels() { return {tuning::select::kTileElements, mark, gather}; }

}  // namespace
}  // namespace isokern::detail::order::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::order {

HWY_EXPORT(select_kernels);

SelectKernels SelectKernels::cpu() { return HWY_DYNAMIC_DISPATCH(select_kernels)(); }

}  // namespace isokern::detail::order
#endif
