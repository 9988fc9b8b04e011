#pragma once

#include "ops/order/sort/digits.cuh"
#include "ops/order/sort/kernels.hpp"
#include "ops/order/tuning.hpp"

// Lines that a block sorts on the chip, as many at once as it holds.
namespace isokern::detail::order {

/// For the shortest lines: each thread counts the items that come before its own.
template <class Key>
__global__ void __launch_bounds__(tuning::sort::kCountingThreads) sort_by_counting(SortJob job) {
  __shared__ Key keys[tuning::sort::kCountingThreads];
  const int length = job.length;
  const int lines = tuning::sort::kCountingThreads / length;
  const int index = threadIdx.x % length;
  const int start = threadIdx.x - index;
  const int64_t origin = int64_t{blockIdx.x} * lines * length + start;
  const bool is_item = start < lines * length && origin < job.lines * length;
  Key bits = 0;
  with_element<Key>(job.bytes, [&]<class Element>(Element) {
    if (is_item) bits = static_cast<const Element*>(job.elements)[origin + index];
    keys[threadIdx.x] = static_cast<Element>(job.rule.as<Key>().key_of(bits));
  });
  __syncthreads();
  if (!is_item) return;
  const Key key = keys[threadIdx.x];
  int place = 0;
#pragma unroll 4
  for (int other = 0; other < length; ++other)
    place += other < index ? keys[start + other] <= key : keys[start + other] < key;
  if (job.indices != nullptr) job.indices[origin + place] = index;
  if (job.values == nullptr) return;
  with_element<Key>(
      job.bytes, [&]<class Element>(Element) { static_cast<Element*>(job.values)[origin + place] = bits; });
}

template <class KeyType, int kThreadCount, int kRoundCount, int kBlockCount>
struct LinesTile {
  using Key = KeyType;
  static constexpr int kThreads = kThreadCount;
  static constexpr int kRounds = kRoundCount;
  static constexpr int kBlocks = kBlockCount;
  static constexpr int kSize = kThreads * kRounds;

  Key keys[kSize];
  /// An item's line in the tile, above its index in the line.
  uint16_t tags[kSize];
  DigitCounters<kThreads> counters;
  uint32_t passes;
};

/// The tile's `lines` are sorted together, and a last pass parts them again. An index has `index_bits`.
template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, Tile::kBlocks)
    sort_in_tile(SortJob job, int lines, int index_bits) {
  using Key = typename Tile::Key;
  constexpr int kPartingPass = sizeof(Key);
  Tile& tile = shared_as<Tile>();
  const KeyRule<Key> rule = job.rule.as<Key>();
  const uint32_t length = job.length;
  const int64_t origin = int64_t{blockIdx.x} * lines * length;
  const int size = min(int64_t{lines} * length, job.lines * length - origin);
  const int own = warp() * kWarpSize * Tile::kRounds + lane();
  const bool has_items = own - lane() < size;
  // Exact for the places in a tile.
  const uint32_t reciprocal = UINT32_MAX / length + 1;
  const auto line_at = [&](uint32_t place) { return __umulhi(place, reciprocal); };

  if (threadIdx.x == 0) tile.passes = lines > 1 ? 1 << kPartingPass : 0;
  __syncthreads();
  Key keys[Tile::kRounds];
  uint32_t tags[Tile::kRounds];
  Key first = 0;
  with_element<Key>(job.bytes, [&]<class Element>(Element) {
    const Element* elements = static_cast<const Element*>(job.elements) + origin;
    first = rule.key_of(elements[0]);
#pragma unroll
    for (int k = 0; k < Tile::kRounds; ++k) keys[k] = elements[min(own + k * kWarpSize, size - 1)];
  });
  Key differing = 0;
#pragma unroll
  for (int k = 0; k < Tile::kRounds; ++k) {
    const int place = own + k * kWarpSize;
    keys[k] = rule.key_of(keys[k]);
    differing |= keys[k] ^ first;
    tags[k] = line_at(place) << index_bits | (place - line_at(place) * length);
    if (place >= size) keys[k] = ~Key{0}, tags[k] = UINT16_MAX;
  }
  atomicOr(&tile.passes, passes_for(differing, job.bytes));
  __syncthreads();

  for (uint32_t passes = max(tile.passes, 1U); passes != 0; passes &= passes - 1) {
    const int pass = __ffs(passes) - 1;
    const auto digit = [&](int k) {
      return pass == kPartingPass ? digit_of(tags[k] >> index_bits, 0) : digit_of(keys[k], pass);
    };
    tile.counters.clear();
    if (has_items) {
#pragma unroll
      for (int k = 0; k < Tile::kRounds; ++k) tile.counters.count(digit(k));
    }
    tile.counters.settle([](uint32_t) {});
    if (has_items) {
#pragma unroll
      for (int k = 0; k < Tile::kRounds; ++k) {
        const uint32_t place = tile.counters.place(digit(k));
        tile.keys[place] = keys[k];
        tile.tags[place] = tags[k];
      }
    }
    __syncthreads();
    if ((passes & (passes - 1)) == 0) break;
#pragma unroll
    for (int k = 0; k < Tile::kRounds; ++k) {
      keys[k] = tile.keys[own + k * kWarpSize];
      tags[k] = tile.tags[own + k * kWarpSize];
    }
  }

  const auto index_at = [&](int place) { return tile.tags[place] & ((1 << index_bits) - 1); };
  if (job.indices != nullptr) {
#pragma unroll 4
    for (int i = threadIdx.x; i < size; i += Tile::kThreads) job.indices[origin + i] = index_at(i);
  }
  if (job.values == nullptr) return;
  // Keys do not tell a zero's sign, so the elements are fetched again.
  with_element<Key>(job.bytes, [&]<class Element>(Element) {
    const Element* elements = static_cast<const Element*>(job.elements) + origin;
#pragma unroll 8
    for (int i = threadIdx.x; i < size; i += Tile::kThreads) tile.keys[i] = elements[i];
    __syncthreads();
#pragma unroll 4
    for (int i = threadIdx.x; i < size; i += Tile::kThreads)
      static_cast<Element*>(job.values)[origin + i] = tile.keys[line_at(i) * length + index_at(i)];
  });
}

}  // namespace isokern::detail::order
