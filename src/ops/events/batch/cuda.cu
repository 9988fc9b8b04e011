#include <memory>

#include "core/backend.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/events/batch/cuda_slab.cuh"
#include "ops/events/batch/kernels.hpp"
#include "ops/events/cuda_events.cuh"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

constexpr int kSharedWords = 12 << 10;

/// The time's low word; the pixel above the polarity.
using Record = uint2;
using Sort = TileSort<Record, tuning::batch::kCudaEventsPerThread>;

struct Item {
  EventColumns events;
  ItemOrder order;
};

/// BatchLayout for a kernel, and what the kernels leave for each other.
struct Tiling {
  int slab_pixels;
  int slabs_per_tile;
  int tiles;
  int lanes;
  int items;
  int pieces;
  Record* records;
  uint16_t* starts;    ///< (tiles + 1, pieces)
  Summary* summaries;  ///< One for each piece.
};

/// The last item that starts at or before this block's piece. A warp looks at 32 items at a time.
__device__ int find_item(const Item* items, int count) {
  int first = 0;
  while (count > 1) {
    const int stride = static_cast<int>(ceil_div(count, kWarpSize));
    const int probe = lane_index() * stride;
    const bool is_before =
        probe < count && items[first + probe].order.first_piece <= static_cast<int>(blockIdx.x);
    const int skipped = (__popc(__ballot_sync(kAllLanes, is_before)) - 1) * stride;
    first += skipped;
    count = ::min(stride, count - skipped);
  }
  return first;
}

__device__ const Item& item_of_piece(const Item* items, int count) { return items[find_item(items, count)]; }
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): it is the kernel's own argument.
__device__ const Item& item_of_piece(const Item& only, int) { return only; }

/// `Items` is a table, or one item, which as an argument needs no upload. `findings` is in the host's memory.
template <class Items>
__global__ __launch_bounds__(kSortThreads, 2) void sort_pieces(int width, int height, Items items,
                                                               Tiling tiling, Summary* findings) {
  __shared__ Sort sort;
  const Item& item = item_of_piece(items, tiling.items);
  const EventColumns events = item.events;
  const int first = (static_cast<int>(blockIdx.x) - item.order.first_piece) * Sort::kRecords +
                    static_cast<int>(threadIdx.x);
  const auto count = static_cast<int>(events.count);
  Event loaded[tuning::batch::kCudaEventsPerThread];
  ISOKERN_UNROLL
  for (int k = 0; k < tuning::batch::kCudaEventsPerThread; ++k)
    loaded[k] = load_event(events, ::min(first + k * kSortThreads, count - 1));
  sort.begin();

  const uint32_t tile_pixels = tiling.slab_pixels * tiling.slabs_per_tile;
  Summary summary;
  Record records[tuning::batch::kCudaEventsPerThread];
  uint32_t places[tuning::batch::kCudaEventsPerThread];
  ISOKERN_UNROLL
  for (int k = 0; k < tuning::batch::kCudaEventsPerThread; ++k) {
    const Event& event = loaded[k];
    const int row = first + k * kSortThreads;
    const uint32_t pixel = event.y * static_cast<uint32_t>(width) + event.x;
    records[k] = {static_cast<uint32_t>(event.t), 2 * pixel + (event.p > 0 ? 1 : 0)};
    places[k] = row < count && event.admit(width, height, row, summary) ? sort.take_place(pixel / tile_pixels)
                                                                        : kLeftOut;
  }
  merge_in_block(summary, [&](const Summary& whole) {
    tiling.summaries[blockIdx.x] = whole;
    findings[blockIdx.x] = whole;
  });
  sort.finish(records, places, tiling.tiles, tiling.starts + blockIdx.x, tiling.pieces,
              tiling.records + int64_t{blockIdx.x} * Sort::kRecords);
}

/// A whole warp calls this, and its last lane writes the plan.
__device__ void plan_item(const ItemOrder& order, const Summary* summaries, ItemPlan* plan) {
  Summary own;
#pragma unroll 4
  for (int piece = order.first_piece + lane_index(); piece < order.end_piece; piece += kWarpSize)
    own.times.include(summaries[piece].times);
  const TimeRange times = merged_in_warp(own).times;
  if (lane_index() != kWarpSize - 1) return;
  const TimeAxis axis = order.axis.over(times);
  const bool is_rendered = records_hold(times) && !axis.accepted.is_empty() && !axis.is_too_long;
  *plan = {axis.accepted,
           axis.origin,
           is_rendered ? static_cast<int64_t>(axis.span) : 1,
           times.first,
           order.first_piece,
           is_rendered ? order.end_piece : order.first_piece,
           1 / static_cast<float>(axis.span)};
}

__global__ __launch_bounds__(kWarpSize) void plan_items(const Item* items, const Summary* summaries,
                                                        ItemPlan* plans) {
  plan_item(items[blockIdx.x].order, summaries, plans + blockIdx.x);
}

__device__ ItemPlan plan_of(const ItemPlan* plans, int item, const Summary*, int4*) { return plans[item]; }

/// Each block plans a single item for itself, which costs less than a launch. The `quads` are free
/// afterwards.
__device__ ItemPlan plan_of(const ItemOrder& only, int, const Summary* summaries, int4* quads) {
  auto* shared = reinterpret_cast<ItemPlan*>(quads);
  if (warp_index() == 0) plan_item(only, summaries, shared);
  __syncthreads();
  const ItemPlan plan = *shared;
  __syncthreads();
  return plan;
}

/// `Plans` is a table, or the order of a single item.
template <Rule kRule, class Plans>
__global__ __launch_bounds__(tuning::batch::kSumThreads, 4) void render_slabs(Binning binning, Tiling tiling,
                                                                              Plans plans, char* output,
                                                                              int pitch, int count_bytes) {
  extern __shared__ int4 quads[];
  const int slabs = tiling.tiles * tiling.slabs_per_tile;
  const int item = blockIdx.x / slabs;
  const int first_pixel = blockIdx.x % slabs * tiling.slab_pixels;
  const uint16_t* starts = tiling.starts + blockIdx.x % slabs / tiling.slabs_per_tile * tiling.pieces;
  const ItemPlan plan = plan_of(plans, item, tiling.summaries, quads);
  binning.rule = kRule;
  binning.origin = plan.origin;
  binning.span = plan.span;
  binning.inverse_span = plan.inverse_span;

  auto* words = reinterpret_cast<int32_t*>(quads);
  const Slab<kRule> slab{words, words + binning.planes() * tiling.slab_pixels};
  for (int i = threadIdx.x; 4 * i < slab_words(binning, tiling.slab_pixels); i += tuning::batch::kSumThreads)
    quads[i] = {};
  __syncthreads();

  const bool is_narrow = (kRule == Rule::voxel || kRule == Rule::histogram) && binning.is_narrow();
  const auto add_record = [&](Record record) {
    const uint32_t pixel = record.y / 2 - first_pixel;
    const int64_t t = plan.oldest + (record.x - static_cast<uint32_t>(plan.oldest));
    if (pixel >= tiling.slab_pixels || !plan.accepted.contains(t)) return;
    const auto give = [&](int plane, auto amount) {
      slab.give(plane * tiling.slab_pixels + pixel, amount, binning.cutoff);
    };
    if (is_narrow)
      return share_out<kRule>(binning, static_cast<int32_t>(binning.offset_of(t)), record.y % 2 != 0, give);
    share_out<kRule>(binning, binning.offset_of(t), record.y % 2 != 0, give);
  };
  for (int piece = plan.first_piece + threadIdx.x / tiling.lanes; piece < plan.end_piece;
       piece += tuning::batch::kSumThreads / tiling.lanes) {
    const Record* records = tiling.records + int64_t{piece} * Sort::kRecords;
    const int end = starts[piece + tiling.pieces];
    for (int i = starts[piece] + threadIdx.x % tiling.lanes; i < end;
         i += tuning::batch::kLoadsInFlight * tiling.lanes) {
      Record loaded[tuning::batch::kLoadsInFlight];
      ISOKERN_UNROLL
      for (int k = 0; k < tuning::batch::kLoadsInFlight; ++k)
        loaded[k] = records[::min(i + k * tiling.lanes, end - 1)];
      ISOKERN_UNROLL
      for (int k = 0; k < tuning::batch::kLoadsInFlight; ++k) {
        if (i + k * tiling.lanes < end) add_record(loaded[k]);
      }
    }
  }
  __syncthreads();

  const int bytes = kRule == Rule::count ? count_bytes : (kRule == Rule::histogram ? 1 : 4);
  // The channel and the place in it are stepped, since a division would cost more than an empty cell.
  const int channel_step = 4 * tuning::batch::kSumThreads / tiling.slab_pixels;
  const int place_step = 4 * tuning::batch::kSumThreads - channel_step * tiling.slab_pixels;
  int channel = 4 * threadIdx.x / tiling.slab_pixels;
  int place = 4 * threadIdx.x - channel * tiling.slab_pixels;
  output += (int64_t{item} * binning.channels * pitch + first_pixel) * bytes;
  for (int cell = 4 * threadIdx.x; channel < binning.channels; cell += 4 * tuning::batch::kSumThreads) {
    uint64_t bits[4] = {};
    slab.finish_four(binning, cell, 2 * tiling.slab_pixels, bits);
    if (first_pixel + place < pitch) store_four(output, channel * pitch + place, bytes, bits);
    place += place_step;
    channel += channel_step + (place >= tiling.slab_pixels ? 1 : 0);
    place -= place >= tiling.slab_pixels ? tiling.slab_pixels : 0;
  }
}

BatchLimits limits_of(const Device&) {
  return {Sort::kRecords, kMostTiles, kSharedWords, tuning::batch::kSumThreads};
}

/// The pieces' summaries, which the first kernel writes to pinned memory. The host reads them beside the last
/// one.
class PinnedSummaries final : public PendingSummaries {
 public:
  PinnedSummaries(const Stream& stream, const BatchLayout& layout)
      : stream_(stream),
        first_pieces_(layout.first_pieces),
        memory_(backend_of(stream.device())
                    .allocate_pinned(layout.items() * int64_t{sizeof(Item)} +
                                     layout.pieces() * int64_t{sizeof(Summary)})) {
    check_cuda(cudaEventCreateWithFlags(&written_, cudaEventDisableTiming), "create an event");
  }
  ~PinnedSummaries() override {
    // After a failure the GPU may still be using the memory.
    try {
      if (!has_waited_) stream_.synchronize();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is already on its way.
    }
    cudaEventDestroy(written_);
  }
  PinnedSummaries(const PinnedSummaries&) = delete;
  PinnedSummaries& operator=(const PinnedSummaries&) = delete;

  /// Room for the table on its way to the GPU.
  Item* items() const { return static_cast<Item*>(memory_.get()); }
  Summary* pieces() const { return reinterpret_cast<Summary*>(items() + first_pieces_.size() - 1); }

  void mark_written(const CudaScope& scope) {
    check_cuda(cudaEventRecord(written_, scope.stream()), "record an event");
  }

  std::vector<Summary> wait() override {
    check_cuda(cudaEventSynchronize(written_), "finish its work");
    has_waited_ = true;
    std::vector<Summary> summaries(first_pieces_.size() - 1);
    for (size_t item = 0; item < summaries.size(); ++item) {
      for (int piece = first_pieces_[item]; piece < first_pieces_[item + 1]; ++piece)
        summaries[item].include(pieces()[piece]);
    }
    return summaries;
  }

 private:
  Stream stream_;
  std::vector<int> first_pieces_;
  std::shared_ptr<void> memory_;
  cudaEvent_t written_ = nullptr;
  bool has_waited_ = false;
};

template <class Items>
void queue_sort(const CudaScope& scope, const Binning& binning, const Items& items, const Tiling& tiling,
                PinnedSummaries& pending) {
  if (tiling.pieces > 0) {
    launch(scope, sort_pieces<Items>, {tiling.pieces, kSortThreads}, binning.width, binning.height, items,
           tiling, pending.pieces());
  }
  pending.mark_written(scope);
}

template <class Plans>
void queue_slabs(const CudaScope& scope, const BatchWork& work, const Plans& plans, const Tiling& tiling) {
  const auto kernel =
      visit_rule(work.binning.rule, [](auto rule) { return &render_slabs<decltype(rule)::value, Plans>; });
  const size_t slab_bytes = ceil_div(slab_words(work.binning, tiling.slab_pixels), 4) * sizeof(int4);
  const LaunchShape shape{int64_t{tiling.items} * tiling.tiles * tiling.slabs_per_tile,
                          tuning::batch::kSumThreads,
                          static_cast<int>(std::max(slab_bytes, sizeof(ItemPlan)))};
  launch(scope, kernel, shape, work.binning, tiling, plans, static_cast<char*>(work.output),
         static_cast<int>(work.pitch), static_cast<int>(itemsize(work.binning.dtype)));
}

std::unique_ptr<PendingSummaries> render_items(const Device& device, const BatchWork& work) {
  const CudaScope scope(device);
  const Stream stream = Stream::current(device);
  // The wait is refused in a graph, and that must come before the graph holds the pinned memory's address.
  if (Queue::of(stream).is_capturing()) stream.synchronize();
  const BatchLayout& layout = work.layout;
  const int items = layout.items();
  const int pieces = layout.pieces();

  // One allocation, with the most strictly aligned parts first.
  const size_t piece_bytes =
      Sort::kRecords * sizeof(Record) + sizeof(Summary) + (layout.tiles + 1) * sizeof(uint16_t);
  const auto memory = scratch_bytes(device, pieces * piece_bytes + items * (sizeof(ItemPlan) + sizeof(Item)));
  auto* records = static_cast<Record*>(memory.get());
  auto* plans = reinterpret_cast<ItemPlan*>(records + int64_t{pieces} * Sort::kRecords);
  auto* table = reinterpret_cast<Item*>(plans + items);
  auto* summaries = reinterpret_cast<Summary*>(table + items);
  auto* starts = reinterpret_cast<uint16_t*>(summaries + pieces);
  const Tiling tiling{
      layout.slab_pixels, layout.slabs_per_tile, layout.tiles, layout.lanes, items, pieces, records, starts,
      summaries};

  auto pending = std::make_unique<PinnedSummaries>(stream, layout);
  if (items == 1) {
    queue_sort(scope, work.binning, Item{work.items[0], work.order_of(0)}, tiling, *pending);
    queue_slabs(scope, work, work.order_of(0), tiling);
    return pending;
  }
  for (int item = 0; item < items; ++item) pending->items()[item] = {work.items[item], work.order_of(item)};
  Queue::of(stream).copy(table, pending->items(), items * sizeof(Item));
  queue_sort<const Item*>(scope, work.binning, table, tiling, *pending);
  launch(scope, plan_items, {items, kWarpSize}, table, summaries, plans);
  queue_slabs<const ItemPlan*>(scope, work, plans, tiling);
  return pending;
}

}  // namespace

BatchKernels BatchKernels::cuda() { return {limits_of, render_items, true}; }

}  // namespace isokern::detail
