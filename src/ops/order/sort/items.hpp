#pragma once

#include <cstdint>
#include <utility>

#include "ops/order/keys.hpp"

// The CPU sorts signed integers, its items. An item is an element's key, or if indices are wanted, as much of
// the key as fits above the index. No two of those are equal, so the sort need not be stable.
namespace isokern::detail::order {

/// How a key and an index share 64 bits.
struct Tagging {
  uint64_t least_key = 0;
  int spare_bits = 0;  ///< The leading zeros of the greatest key less the least.
  int index_bits = 0;

  uint64_t index_mask() const { return (uint64_t{1} << index_bits) - 1; }
  /// The low bits of a key for which there is no room.
  int lost_bits() const { return index_bits - spare_bits; }
};

/// The loops for one size of element. No two of their arrays overlap.
struct ItemKernels {
  /// Makes items of 64 bits for elements of 64, and else of 32. Returns whether unpack() would change some
  /// element's bits.
  bool (*pack)(const KeyRule<uint64_t>& rule, const void* elements, int64_t count, void* items);
  void (*unpack)(const KeyRule<uint64_t>& rule, const void* items, int64_t count, void* elements);
  /// Makes items with indices from `first` on.
  void (*tag)(const KeyRule<uint64_t>& rule, const Tagging& tagging, const void* elements, int64_t first,
              int64_t count, int64_t* items);
  /// Bounds on the keys, which are tight for those of 64 bits.
  std::pair<uint64_t, uint64_t> (*key_range)(KeyRule<uint64_t> rule, const void* elements, int64_t count);
  /// They spoil `from`.
  void (*sort32)(int32_t* from, int32_t* to, int64_t count);
  void (*sort64)(int64_t* from, int64_t* to, int64_t count);

  void sort(int32_t* from, int32_t* to, int64_t count) const { sort32(from, to, count); }
  void sort(int64_t* from, int64_t* to, int64_t count) const { sort64(from, to, count); }
};

ItemKernels item_kernels(int bytes);

}  // namespace isokern::detail::order
