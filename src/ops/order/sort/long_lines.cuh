#pragma once

#include "ops/order/sort/digits.cuh"
#include "ops/order/sort/kernels.hpp"
#include "ops/order/tuning.hpp"

// Onesweep (Adinets and Merrill, 2022) for a batch of lines: one histogram kernel counts all digits, and then
// each pass reads and writes the elements once. A byte in which no keys differ gets no pass.
namespace isokern::detail::order {

/// What the launches of one sort share. It starts as zeros.
struct OnesweepState {
  uint32_t* passes;   ///< A bit for each that is needed.
  uint32_t* tickets;  ///< For each pass. Tiles are taken in order, so none waits for one that has not begun.
  uint32_t* histograms;  ///< Of shape (lines, bytes, kDigits).
  uint64_t* reports;     ///< Of shape (tiles, kDigits): a stamp above a count.
};

/// Each block takes `stretch` elements of a line.
template <class Key>
__global__ void __launch_bounds__(tuning::sort::kHistogramThreads)
    histogram_digits(SortJob job, OnesweepState state, uint32_t stretch) {
  constexpr int kRounds = tuning::sort::kHistogramLoadsInFlight;
  __shared__ uint32_t counts[sizeof(Key)][kDigits];
  for (int i = threadIdx.x; i < sizeof(Key) * kDigits; i += tuning::sort::kHistogramThreads)
    counts[i / kDigits][i % kDigits] = 0;
  __syncthreads();
  const KeyRule<Key> rule = job.rule.as<Key>();
  const auto stretches = static_cast<uint32_t>((job.length - 1) / stretch + 1);
  const int64_t line = blockIdx.x / stretches;
  const uint32_t begin = blockIdx.x % stretches * stretch;
  const uint32_t size = min(stretch, static_cast<uint32_t>(job.length) - begin);
  Key differing = 0;
  with_element<Key>(job.bytes, [&]<class Element>(Element) {
    const Element* elements = static_cast<const Element*>(job.elements) + line * job.length;
    const Key first = rule.key_of(elements[0]);
    elements += begin;
    for (uint32_t i = threadIdx.x; i < size; i += kRounds * tuning::sort::kHistogramThreads) {
      Key bits[kRounds];
#pragma unroll
      for (int k = 0; k < kRounds; ++k)
        bits[k] = elements[min(i + k * tuning::sort::kHistogramThreads, size - 1)];
#pragma unroll
      for (int k = 0; k < kRounds; ++k) {
        if (i + k * tuning::sort::kHistogramThreads >= size) break;
        const Key key = rule.key_of(bits[k]);
        differing |= key ^ first;
#pragma unroll
        for (int pass = 0; pass < sizeof(Element); ++pass) atomicAdd(&counts[pass][digit_of(key, pass)], 1);
      }
    }
  });
  const uint32_t passes = passes_for(differing, job.bytes);
  for (int pass = 0; pass < job.bytes; ++pass) {
    if (__syncthreads_or(passes >> pass & 1) && threadIdx.x == 0) atomicOr(state.passes, 1 << pass);
    if (threadIdx.x < kDigits && counts[pass][threadIdx.x] != 0)
      atomicAdd(&state.histograms[(line * job.bytes + pass) * kDigits + threadIdx.x],
                counts[pass][threadIdx.x]);
  }
}

/// One digit's column of the reports. A tile first reports its own count, and then where its items end.
class Reports {
 public:
  __device__ Reports(const OnesweepState& state, uint32_t tile, int pass)
      : own_(state.reports + int64_t{tile} * kDigits + threadIdx.x), counted_(2 * pass + 1) {}

  __device__ void tell_count(uint32_t count) const { *own_ = uint64_t{counted_} << 32 | count; }
  __device__ void tell_end(uint32_t end) const { *own_ = uint64_t{counted_ + 1} << 32 | end; }

  /// Where the items of the line's `earlier` tiles end. Several reports are fetched at once.
  __device__ uint32_t look_back(uint32_t earlier) const {
    uint32_t sum = 0;
    for (uint32_t back = 1;;) {
      uint64_t seen[tuning::sort::kLookBackTiles];
#pragma unroll
      for (int k = 0; k < tuning::sort::kLookBackTiles; ++k)
        seen[k] = *(own_ - min(back + k, earlier) * kDigits);
#pragma unroll
      for (const uint64_t report : seen) {
        const uint32_t stamp = report >> 32;
        if (stamp < counted_) break;
        sum += static_cast<uint32_t>(report);
        if (stamp > counted_) return sum;
        ++back;
      }
    }
  }

 private:
  volatile uint64_t* own_;
  uint32_t counted_;
};

template <class KeyType, bool kHasIndices, int kThreadCount, int kRoundCount, int kBlockCount>
struct SweepTile {
  using Key = KeyType;
  static constexpr bool kIndexed = kHasIndices;
  static constexpr int kThreads = kThreadCount;
  static constexpr int kRounds = kRoundCount;
  static constexpr int kBlocks = kBlockCount;
  static constexpr int kSize = kThreads * kRounds;

  Key elements[kSize];
  uint32_t indices[kIndexed ? kSize : 1];
  DigitCounters<kThreads> counters;
  uint32_t shifts[kDigits];  ///< From a place in the tile to that in the line.
  uint32_t ticket;
};

/// The last pass reads `near`, the one before it `far`, and so on in turn.
template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, Tile::kBlocks)
    sweep(SortJob job, OnesweepState state, Stop near, Stop far, typename Tile::Key padding, int pass) {
  using Key = typename Tile::Key;
  Tile& tile = shared_as<Tile>();
  const uint32_t passes = max(*state.passes, 1U);
  if ((passes >> pass & 1) == 0) return;
  if (threadIdx.x == 0) tile.ticket = atomicAdd(&state.tickets[pass], 1);
  tile.counters.clear();
  __syncthreads();

  const int later_passes = __popc(passes >> pass) - 1;
  const bool is_first = __ffs(passes) - 1 == pass;
  const Stop from = later_passes % 2 == 0 ? near : far;
  const Stop to = later_passes % 2 == 0 ? far : near;
  const KeyRule<Key> rule = job.rule.as<Key>();
  const uint32_t tiles = static_cast<uint32_t>(job.length - 1) / Tile::kSize + 1;
  const int64_t line = tile.ticket / tiles;
  const uint32_t earlier = tile.ticket % tiles;
  const uint32_t begin = earlier * Tile::kSize;
  const int size = min(uint32_t{Tile::kSize}, static_cast<uint32_t>(job.length) - begin);
  const int own = warp() * kWarpSize * Tile::kRounds + lane();
  const int64_t origin = line * job.length;
  const bool has_items = own - lane() < size;

  Key bits[Tile::kRounds];
  with_element<Key>(job.bytes, [&]<class Element>(Element) {
    const Element* source =
        static_cast<const Element*>(is_first ? job.elements : from.elements) + origin + begin + own;
#pragma unroll
    for (int k = 0; k < Tile::kRounds; ++k)
      bits[k] = k * kWarpSize < size - own ? source[k * kWarpSize] : padding;
  });
  uint32_t digits[Tile::kRounds];
  if (has_items) {
#pragma unroll
    for (int k = 0; k < Tile::kRounds; ++k)
      tile.counters.count(digits[k] = digit_of(rule.key_of(bits[k]), pass));
  }
  const Reports reports(state, tile.ticket, pass);
  const auto run = tile.counters.settle([&](uint32_t count) {
    if (earlier > 0) reports.tell_count(count);
  });
  uint32_t start = 0;
  if (earlier == 0) {
    const uint32_t* histogram = state.histograms + (line * job.bytes + pass) * kDigits;
    start = tile.counters.sum_before(threadIdx.x < kDigits ? histogram[threadIdx.x] : 0);
    if (threadIdx.x < kDigits) reports.tell_end(start + run.count);
  }

  if (has_items) {
    uint32_t places[Tile::kRounds];
#pragma unroll
    for (int k = 0; k < Tile::kRounds; ++k)
      tile.elements[places[k] = tile.counters.place(digits[k])] = bits[k];
    if constexpr (Tile::kIndexed) {
      const uint32_t* source = from.indices + origin + begin + own;
      uint32_t indices[Tile::kRounds];
#pragma unroll
      for (int k = 0; k < Tile::kRounds; ++k)
        indices[k] =
            !is_first && k * kWarpSize < size - own ? source[k * kWarpSize] : begin + own + k * kWarpSize;
#pragma unroll
      for (int k = 0; k < Tile::kRounds; ++k) tile.indices[places[k]] = indices[k];
    }
  }
  if (threadIdx.x < kDigits) {
    if (earlier > 0) {
      start = reports.look_back(earlier);
      reports.tell_end(start + run.count);
    }
    tile.shifts[threadIdx.x] = start - run.start;
  }
  __syncthreads();

  const bool is_last = later_passes == 0;
  void* const elements = is_last ? job.values : to.elements;
  with_element<Key>(job.bytes, [&]<class Element>(Element) {
    Element* const destination = static_cast<Element*>(elements) + origin;
    const auto store = [&](int i) {
      const Key element = tile.elements[i];
      const uint32_t place = tile.shifts[digit_of(rule.key_of(element), pass)] + i;
      if (!Tile::kIndexed || elements != nullptr) destination[place] = element;
      if (Tile::kIndexed && is_last) (job.indices + origin)[place] = tile.indices[i];
      if (Tile::kIndexed && !is_last) (to.indices + origin)[place] = tile.indices[i];
    };
    if (size == Tile::kSize && sizeof(Element) == sizeof(Key)) {
#pragma unroll
      for (int k = 0; k < Tile::kRounds; ++k) store(k * Tile::kThreads + threadIdx.x);
    } else {
#pragma unroll 2
      for (int i = threadIdx.x; i < size; i += Tile::kThreads) store(i);
    }
  });
}

}  // namespace isokern::detail::order
