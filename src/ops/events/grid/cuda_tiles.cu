#include "isokern/detail/memory.hpp"
#include "ops/events/grid/cuda_tiles.cuh"
#include "ops/events/tuning.hpp"

// Atomics on global memory are bound by the L2 cache, at about a third of the rate at which events can
// be read. So a large input is first sorted, a batch at a time, by the tile of pixels that each event
// falls on, and then each tile is summed in shared memory.
namespace isokern::detail {
namespace {

constexpr int kMostTileBits = 12;
constexpr int kSpareBytes = kWarpSize * sizeof(int32_t);

/// An event within its tile: from the low bits up, the pixel, the polarity and the time offset.
template <class Record>
struct Tiling {
  static constexpr int kPerThread = 64 / sizeof(Record);
  static constexpr int kBatch = kSortThreads * kPerThread;

  int tile_bits;
  int tiles;
  int batches;
  Record* records;   ///< kBatch to a batch, sorted by tile.
  uint16_t* starts;  ///< (tiles + 1, batches): where each tile's records start in each batch.
};

template <class Record>
__global__ __launch_bounds__(kSortThreads, 2) void sort_by_tile(Binning binning, EventColumns events,
                                                                Tiling<Record> tiling,
                                                                AtomicSummary* total_summary) {
  constexpr int kPerThread = Tiling<Record>::kPerThread;
  constexpr int kBatch = Tiling<Record>::kBatch;
  constexpr int kInFlight = tuning::grid::kLoadsInFlight;
  __shared__ TileSort<Record, kPerThread> sort;
  sort.begin();

  const int64_t batch_start = int64_t{blockIdx.x} * kBatch;
  const int rows = static_cast<int>(::min(int64_t{kBatch}, events.count - batch_start));
  Summary summary;
  Record records[kPerThread];
  uint32_t places[kPerThread];
  ISOKERN_UNROLL
  for (int round = 0; round < kPerThread; round += kInFlight) {
    Event loaded[kInFlight];
    ISOKERN_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      loaded[k] = load_event(
          events, batch_start + ::min((round + k) * kSortThreads + static_cast<int>(threadIdx.x), rows - 1));
    }
    ISOKERN_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      const Event& event = loaded[k];
      const int row = (round + k) * kSortThreads + static_cast<int>(threadIdx.x);
      const uint32_t pixel = event.y * binning.width + event.x;
      const uint32_t tile = pixel >> tiling.tile_bits;
      const Record when = static_cast<Record>(binning.offset_of(event.t)) * 2 + (event.p > 0 ? 1 : 0);
      records[round + k] = when << tiling.tile_bits | (pixel - (tile << tiling.tile_bits));
      const bool counted =
          row < rows && binning.admit(event, events.first_index + batch_start + row, summary);
      places[round + k] = counted ? sort.take_place(tile) : kLeftOut;
    }
  }
  total_summary->include(summary);
  sort.finish(records, places, tiling.tiles, tiling.starts + blockIdx.x, tiling.batches,
              tiling.records + batch_start);
}

/// Divides numbers below 2^31 exactly, in a third of the instructions that position_of() takes.
struct Divisor {
  int shift;
  uint32_t factor;

  explicit Divisor(int64_t divisor)
      : shift(divisor > 1 ? highest_bit(divisor - 1) + 1 : 0),
        factor(static_cast<uint32_t>(ceil_div(int64_t{1} << (31 + shift), divisor))) {}

  __device__ int divide(uint32_t number) const { return __umulhi(2 * number, factor) >> shift; }
};

/// Adds to a cell of shared memory, and returns a negative number if it wraps.
__device__ int32_t add_at(uint32_t address, int32_t amount) {
  const int32_t before = atomicAdd(static_cast<int32_t*>(__cvta_shared_to_generic(address)), amount);
  const auto after = static_cast<int32_t>(static_cast<uint32_t>(before) + amount);
  return (before ^ after) & (amount ^ after);
}

/// Each block sums one tile over one slice of the batches.
template <Rule kRule, class Record>
__global__ __launch_bounds__(tuning::grid::kSumThreads, 2) void sum_tiles(Binning binning, Divisor by_span,
                                                                          Tiling<Record> tiling,
                                                                          GridSums sums) {
  constexpr int kInFlight = tuning::grid::kLoadsInFlight;
  extern __shared__ int32_t cells[];
  const int tile = blockIdx.x % tiling.tiles;
  const int slice = blockIdx.x / tiling.tiles;
  const int slices = gridDim.x / tiling.tiles;
  const int tile_pixels = 1 << tiling.tile_bits;
  const int tile_cells = binning.channels * tile_pixels;
  for (int i = threadIdx.x; i < tile_cells; i += tuning::grid::kSumThreads) cells[i] = 0;
  __syncthreads();

  const auto add_to_grid = [&](int cell, int64_t amount) {
    sums.add((cell >> tiling.tile_bits) * binning.pixels() + (tile << tiling.tile_bits) +
                 (cell & (tile_pixels - 1)),
             amount);
  };

  auto first_address = static_cast<uint32_t>(__cvta_generic_to_shared(cells));
  // The compiler would otherwise work this out again for each event.
  asm("" : "+r"(first_address));
  // Shares of bins past the last go to a spare cell for each lane, which costs less than a branch.
  const uint32_t spare = first_address + 4 * (tile_cells + lane_index());
  // A hot pixel wraps its 32 bits, and what it loses goes straight to the grid.
  const auto repay = [&](uint32_t address, int32_t amount) {
    const int cell = (address - first_address) / 4;
    if (cell < tile_cells) add_to_grid(cell, (amount < 0 ? -1 : 1) * (int64_t{1} << 32));
  };
  dialect::Binner<kRule, int32_t> binner(binning);
  // One branch to an event: instructions are what bounds this kernel.
  const auto add_record = [&](Record record) {
    const int pixel = static_cast<int>(record) & (tile_pixels - 1);
    const bool on = (record & tile_pixels) != 0;
    if constexpr (kRule == Rule::count) {
      // A launch has too few events to wrap a count.
      atomicAdd(&cells[binner.plane_of(on) * tile_pixels + pixel], 1);
    } else {
      const auto span = static_cast<int32_t>(binning.span);
      const int position = static_cast<int>(record >> (tiling.tile_bits + 1)) * binning.steps;
      const int bin = by_span.divide(position);
      const auto shares = binner.voxel_shares(bin, position - bin * span, on, span);
      const auto first = static_cast<int32_t>(shares.first);
      const auto second = static_cast<int32_t>(shares.second);
      const uint32_t address = first_address + 4 * (shares.plane * tile_pixels + pixel);
      const uint32_t next = address + 4 * tile_pixels;
      const int32_t first_wraps = add_at(::min(address, spare), first);
      const int32_t second_wraps = add_at(::min(next, spare), second);
      if ((first_wraps | second_wraps) >= 0) return;
      if (first_wraps < 0) repay(address, first);
      if (second_wraps < 0) repay(next, second);
    }
  };

  const uint16_t* starts = tiling.starts + tile * tiling.batches;
  const int end_batch = tiling.batches * (slice + 1) / slices;
  for (int base = tiling.batches * slice / slices + warp_index(); base < end_batch;
       base += kWarpSize * warp_count()) {
    // Each lane fetches the bounds of one of the warp's next batches.
    const int own = base + lane_index() * warp_count();
    const uint32_t bounds = own < end_batch ? starts[own] | starts[own + tiling.batches] << 16 : 0;
    for (int batch = base, lane = 0; batch < end_batch && lane < kWarpSize; batch += warp_count(), ++lane) {
      const uint32_t range = from_lane(bounds, lane);
      const int end = range >> 16;
      const Record* records = tiling.records + int64_t{batch} * Tiling<Record>::kBatch;
      for (int i = (range & 0xFFFF) + lane_index(); i < end; i += kInFlight * kWarpSize) {
        Record loaded[kInFlight];
        ISOKERN_UNROLL
        for (int k = 0; k < kInFlight; ++k)
          loaded[k] = i + k * kWarpSize < end ? __ldcs(records + i + k * kWarpSize) : 0;
        ISOKERN_UNROLL
        for (int k = 0; k < kInFlight; ++k) {
          if (i + k * kWarpSize < end) add_record(loaded[k]);
        }
      }
    }
  }
  __syncthreads();
  for (int cell = threadIdx.x; cell < tile_cells; cell += tuning::grid::kSumThreads) {
    if (cells[cell] != 0) add_to_grid(cell, cells[cell]);
  }
}

/// The shared memory that a block may take if two are to fit on a multiprocessor.
int shared_budget(const CudaScope& scope) {
  int bytes = 0;
  check_cuda(
      cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, scope.device().index()),
      "describe a GPU");
  return bytes / 2 - 1024;
}

template <class Record>
void sort_and_sum(const CudaScope& scope, const Binning& binning, const EventColumns& events,
                  const GridSums& sums, int tile_bits) {
  const auto tiles = static_cast<int>(ceil_div(binning.pixels(), 1 << tile_bits));
  const int shared_bytes = (binning.channels * static_cast<int>(sizeof(int32_t)) << tile_bits) + kSpareBytes;
  const auto sum =
      binning.rule == Rule::count ? sum_tiles<Rule::count, Record> : sum_tiles<Rule::voxel, Record>;
  check_cuda(cudaFuncSetAttribute(sum, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_budget(scope)),
             "reserve shared memory");
  for (int64_t first = 0; first < events.count; first += tuning::grid::kMostSortedEvents) {
    const EventColumns part =
        events.slice(first, std::min(tuning::grid::kMostSortedEvents, events.count - first));
    const int64_t batches = ceil_div(part.count, Tiling<Record>::kBatch);
    const auto records = scratch<Record>(scope.device(), batches * Tiling<Record>::kBatch);
    const auto starts = scratch<uint16_t>(scope.device(), (tiles + 1) * batches);
    const Tiling<Record> tiling{tile_bits, tiles, static_cast<int>(batches), records.get(), starts.get()};
    const int64_t slices = std::clamp<int64_t>(4 * scope.multiprocessors() / tiles, 1, batches);
    launch(scope, sort_by_tile<Record>, {batches, kSortThreads}, binning, part, tiling, sums.summary);
    launch(scope, sum, {tiles * slices, tuning::grid::kSumThreads, shared_bytes}, binning,
           Divisor(binning.span), tiling, sums);
  }
}

}  // namespace

bool add_by_tiles(const CudaScope& scope, const Binning& binning, const EventColumns& events,
                  const GridSums& sums) {
  if (binning.rule != Rule::count && binning.rule != Rule::voxel) return false;
  if (events.count < std::max(tuning::grid::kFewestSortedEvents, 2 * binning.channels * binning.pixels()) ||
      !binning.is_narrow())
    return false;
  const int64_t tile_pixels =
      (shared_budget(scope) - kSpareBytes) / (binning.channels * int64_t{sizeof(int32_t)});
  const int tile_bits = std::min(highest_bit(tile_pixels | 1), kMostTileBits);
  if (tile_pixels == 0 || ceil_div(binning.pixels(), 1 << tile_bits) > kMostTiles) return false;
  if (binning.span < int64_t{1} << (31 - tile_bits)) {
    sort_and_sum<uint32_t>(scope, binning, events, sums, tile_bits);
  } else {
    sort_and_sum<uint64_t>(scope, binning, events, sums, tile_bits);
  }
  return true;
}

}  // namespace isokern::detail
