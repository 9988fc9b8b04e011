#include <algorithm>
#include <bit>

#include "isokern/detail/memory.hpp"
#include "ops/order/sort/long_lines.cuh"
#include "ops/order/sort/short_lines.cuh"
#include "ops/order/tuning.hpp"

namespace isokern::detail::order {
namespace {

template <class Key>
struct Tiles {
  using Short = LinesTile<Key, tuning::sort::kTileThreads, tuning::sort::kShortKeysPerThread,
                          tuning::sort::kShortBlocksPerSm<Key>>;
  using Values = SweepTile<Key, false, tuning::sort::kTileThreads, tuning::sort::kKeysPerThread<Key>,
                           tuning::sort::kOnesweepBlocksPerSm>;
  using Indexed = SweepTile<Key, true, tuning::sort::kTileThreads, tuning::sort::kIndexedKeysPerThread<Key>,
                            tuning::sort::kOnesweepBlocksPerSm>;
};

template <class Tile>
void sort_short_lines(const CudaScope& scope, const SortJob& job) {
  // A small batch is spread over the GPU.
  const auto lines =
      static_cast<int>(std::min(Tile::kSize / job.length, ceil_div(job.lines, scope.multiprocessors())));
  launch(scope, sort_in_tile<Tile>, {ceil_div(job.lines, lines), Tile::kThreads, sizeof(Tile)}, job, lines,
         static_cast<int>(std::bit_width<uint64_t>(job.length - 1)));
}

/// An element that no other comes after.
uint64_t last_element(const SortJob& job) {
  const uint64_t ones = UINT64_MAX >> (64 - 8 * job.bytes);
  return job.rule.magnitude != ones ? job.rule.magnitude : job.rule.flip ^ ones;
}

template <class Tile>
void sort_long_lines(const CudaScope& scope, const SortJob& job) {
  using Key = typename Tile::Key;
  constexpr int64_t kHeadWords = 64;
  const int64_t tiles = job.lines * ceil_div(job.length, Tile::kSize);
  const int64_t words = kHeadWords + job.lines * job.bytes * kDigits;
  const int64_t bytes = words * sizeof(uint32_t) + tiles * kDigits * sizeof(uint64_t);
  const auto memory = scratch_bytes(scope.device(), bytes);
  zero_bytes(scope.device(), memory.get(), bytes);
  auto* const head = static_cast<uint32_t*>(memory.get());
  const OnesweepState state{head, head + kHeadWords / 2, head + kHeadWords,
                            reinterpret_cast<uint64_t*>(head + words)};
  const Stops stops(scope.device(), job);

  const int64_t share =
      job.lines * job.length / (tuning::sort::kHistogramBlocksPerSm * scope.multiprocessors());
  const auto stretch = static_cast<uint32_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(
      share, tuning::sort::kLeastHistogramElements, tuning::sort::kMostHistogramElements)));
  launch(scope, histogram_digits<Key>,
         {job.lines * ceil_div(job.length, stretch), tuning::sort::kHistogramThreads}, job, state, stretch);
  for (int pass = 0; pass < job.bytes; ++pass) {
    launch(scope, sweep<Tile>, {tiles, Tile::kThreads, sizeof(Tile)}, job, state, stops.near, stops.far,
           static_cast<Key>(last_element(job)), pass);
  }
}

template <class Key>
void sort_with_keys(const CudaScope& scope, const SortJob& job) {
  if (job.length <= tuning::sort::kLongestCountedLine) {
    return launch(
        scope, sort_by_counting<Key>,
        {ceil_div(job.lines, tuning::sort::kCountingThreads / job.length), tuning::sort::kCountingThreads},
        job);
  }
  if (job.length <= Tiles<Key>::Short::kSize) return sort_short_lines<typename Tiles<Key>::Short>(scope, job);
  if (job.indices == nullptr) return sort_long_lines<typename Tiles<Key>::Values>(scope, job);
  sort_long_lines<typename Tiles<Key>::Indexed>(scope, job);
}

void sort_on_cuda(const Device& device, const SortJob& job) {
  const CudaScope scope(device);
  job.bytes == 8 ? sort_with_keys<uint64_t>(scope, job) : sort_with_keys<uint32_t>(scope, job);
}

}  // namespace

SortKernels SortKernels::cuda() { return {sort_on_cuda}; }

}  // namespace isokern::detail::order
