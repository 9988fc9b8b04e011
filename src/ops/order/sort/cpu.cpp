#include <algorithm>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "ops/order/sort/items.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/order/sort/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/order/sort/quicksort-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::order::HWY_NAMESPACE {
namespace {

// The compiler vectorises these loops.
template <class Word>
struct Loops {
  using Item = std::conditional_t<sizeof(Word) == 8, int64_t, int32_t>;
  static constexpr Item kSign = std::numeric_limits<Item>::min();

  static bool pack(const KeyRule<uint64_t>& any_rule, const void* elements, int64_t count, void* items) {
    const KeyRule<Word> rule = any_rule.as<Word>();
    const auto* __restrict from = static_cast<const Word*>(elements);
    auto* __restrict to = static_cast<Item*>(items);
    Word changes = 0;
    for (int64_t i = 0; i < count; ++i) {
      const Word key = rule.key_of(from[i]);
      changes |= rule.usual_element(key) ^ from[i];
      to[i] = static_cast<Item>(key) ^ kSign;
    }
    return changes != 0;
  }

  static void unpack(const KeyRule<uint64_t>& any_rule, const void* items, int64_t count, void* elements) {
    const KeyRule<Word> rule = any_rule.as<Word>();
    const auto* __restrict from = static_cast<const Item*>(items);
    auto* __restrict to = static_cast<Word*>(elements);
    for (int64_t i = 0; i < count; ++i) to[i] = rule.usual_element(static_cast<Word>(from[i] ^ kSign));
  }

  static void tag(const KeyRule<uint64_t>& any_rule, const Tagging& any_tagging, const void* elements,
                  int64_t first, int64_t count, int64_t* __restrict items) {
    const KeyRule<Word> rule = any_rule.as<Word>();
    const Tagging tagging = any_tagging;
    const auto* __restrict from = static_cast<const Word*>(elements);
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t raised = (rule.key_of(from[i]) - tagging.least_key) << tagging.spare_bits;
      items[i] = static_cast<int64_t>((raised & ~tagging.index_mask()) | (first + i)) ^ INT64_MIN;
    }
  }

  static std::pair<uint64_t, uint64_t> key_range(KeyRule<uint64_t> rule, const void* elements,
                                                 int64_t count) {
    // Narrower keys fit beside any index.
    if (sizeof(Word) < 8) return {0, std::numeric_limits<Word>::max()};
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (const uint64_t element : std::span(static_cast<const uint64_t*>(elements), count)) {
      const uint64_t key = rule.key_of(element);
      least = key < least ? key : least;
      most = key > most ? key : most;
    }
    return {least, most};
  }
};

template <class Word>
ItemKernels kernels_of() {
  return {Loops<Word>::pack,      Loops<Word>::unpack,      Loops<Word>::tag,
          Loops<Word>::key_range, Quicksort<int32_t>::sort, Quicksort<int64_t>::sort};
}

ItemKernels find_kernels(int bytes) {
  return visit_word(bytes, []<class Word>(Word) HWY_ATTR { return kernels_of<Word>(); });
}

}  // namespace
}  // namespace isokern::detail::order::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::order {

HWY_EXPORT(find_kernels);

ItemKernels item_kernels(int bytes) { return HWY_DYNAMIC_DISPATCH(find_kernels)(bytes); }

}  // namespace isokern::detail::order
#endif
