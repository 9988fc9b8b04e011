#include "ops/events/grid/sparse.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/dtypes.hpp"
#include "ops/arrays/tiles/workers.hpp"
#include "ops/events/grid/placing.hpp"
#include "ops/events/grid/tile_lists.hpp"
#include "ops/events/tuning.hpp"

// Events are first listed by tile. Then each tile is summed in the cache and written once, by one thread.
namespace isokern::detail {
namespace {

/// A tile's shares, and for voxels those of the same tile one plane back, which give it the rest of their
/// span.
struct TileShares {
  Shares own;
  Shares earlier;
  int64_t count = 0;

  /// Calls `give(cell, amount)` with cells counted from the tile's first.
  template <class Give>
  ISOKERN_INLINE void give_out(int32_t span, const Give& give) const {
    for_each_share(own, [&](Share share) { give(share.cell % tuning::grid::kTileCells, share.amount); });
    for_each_share(earlier, [&](Share share) {
      // A voxel's first share is never 0, so it has the event's sign.
      const int32_t sign = share.amount >> 31;
      give(share.cell % tuning::grid::kTileCells, ((span ^ sign) - sign) - share.amount);
    });
  }

  template <class Use>
  static ISOKERN_INLINE void for_each_share(const Shares& blocks, const Use& use) {
    for (size_t k = 0; k < blocks.size(); ++k) {
      // Blocks lie anywhere, so the next one is fetched while this one is used.
      constexpr size_t kLine = 64 / sizeof(Share);
      const std::span<const Share> block = blocks[k];
      const Share* next = blocks[std::min(k + 1, blocks.size() - 1)].data();
      size_t i = 0;
      for (; i + kLine <= block.size(); i += kLine) {
        __builtin_prefetch(next + i);
        UNROLL
        for (size_t j = 0; j < kLine; ++j) use(block[i + j]);
      }
      for (; i < block.size(); ++i) use(block[i]);
    }
  }
};

/// Finishes tiles for one thread. Its sums are zero between tiles.
template <Rule kRule, class Out>
class TileWriter {
 public:
  TileWriter(const Binning& binning, bool is_past_cache)
      : binning_(binning), staged_(is_past_cache ? tuning::grid::kTileCells : 0) {}
  ~TileWriter() { runs_.end_streams(); }
  TileWriter(const TileWriter&) = delete;
  TileWriter& operator=(const TileWriter&) = delete;

  void write(const TileShares& shares, int64_t cells, Out* output) {
    if (staged_.empty()) return fill(shares, cells, output);
    if (shares.count > 0 || !is_stage_clear_) fill(shares, tuning::grid::kTileCells, staged_.data());
    is_stage_clear_ = shares.count == 0;
    runs_.stream(output, staged_.data(), cells * int64_t{sizeof(Out)});
  }

 private:
  int32_t span() const { return static_cast<int32_t>(binning_.span); }

  void fill(const TileShares& shares, int64_t cells, Out* output) {
    if constexpr (kRule == Rule::voxel) {
      if (shares.count >= tuning::grid::kCrowdedTileShares && has_narrow_voxels(binning_) &&
          write_crowded(shares, cells, output))
        return;
    }
    std::memset(output, 0, cells * sizeof(Out));
    if constexpr (kRule == Rule::count) {
      shares.give_out(0, [=](uint32_t cell, int32_t) { ++output[cell]; });
    } else if constexpr (kRule == Rule::histogram) {
      shares.give_out(0, [=, cutoff = binning_.cutoff](uint32_t cell, int32_t) {
        output[cell] += output[cell] < cutoff ? 1 : 0;
      });
    } else if (shares.count > 0) {
      write_touched(shares, output);
    }
  }

  void write_touched(const TileShares& shares, Out* output) {
    sums_.resize(tuning::grid::kTileCells);
    if (kRule == Rule::mean) events_.resize(tuning::grid::kTileCells);
    if (std::ssize(touched_) < shares.count) touched_.resize(2 * shares.count);
    int64_t* sums = sums_.data();
    int32_t* events = events_.data();
    uint16_t* end = touched_.data();
    shares.give_out(span(), [&](uint32_t cell, int32_t amount) {
      const int64_t before = sums[cell];
      *end = static_cast<uint16_t>(cell);
      end += before == 0 ? 1 : 0;
      sums[cell] = kRule == Rule::latest ? std::max<int64_t>(before, amount) : before + amount;
      if (kRule == Rule::mean) ++events[cell];
    });
    // A sum that came back to 0 is listed again, so none is cleared before all are finished.
    const std::span touched(touched_.data(), end);
    const Binning binning = binning_;
    for (const uint16_t cell : touched) {
      output[cell] = bit_cast<float>(static_cast<uint32_t>(
          finish_cell<kRule>(binning, sums[cell], kRule == Rule::mean ? events[cell] : 0)));
    }
    for (const uint16_t cell : touched) {
      sums[cell] = 0;
      if (kRule == Rule::mean) events[cell] = 0;
    }
  }

  /// False if a hot pixel wraps its 32 bits.
  bool write_crowded(const TileShares& shares, int64_t cells, float* output) {
    narrow_sums_.resize(tuning::grid::kTileCells);
    int32_t* sums = narrow_sums_.data();
    bool wraps = false;
    shares.give_out(span(), [&](uint32_t cell, int32_t amount) {
      if (__builtin_add_overflow(sums[cell], amount, sums + cell)) [[unlikely]]
        wraps = true;
    });
    runs_.drain_voxels(sums, cells, span(), output);
    return !wraps;
  }

  const Binning& binning_;
  RunKernels runs_ = RunKernels::best();
  /// A tile on its way around the caches, which is twice as fast as through them for a result they cannot
  /// hold.
  std::vector<Out> staged_;
  bool is_stage_clear_ = true;
  std::vector<int64_t> sums_;
  std::vector<int32_t> events_;
  std::vector<uint16_t> touched_;
  std::vector<int32_t> narrow_sums_;
};

template <Rule kRule>
class SparseGrid final : public Grid {
 public:
  SparseGrid(const Device& device, const Binning& binning)
      : device_(device),
        binning_(binning),
        plane_tiles_(ceil_div(binning.pixels(), tuning::grid::kTileCells)) {}

  void add(const EventColumns& events) override {
    const int threads = threads_for(device_, events.count, tuning::grid::kSparseGrainEvents);
    const size_t first = parts_.size();
    parts_.resize(first + threads);
    for_each_task(threads, threads,
                  [&](int64_t task, int) { parts_[first + task] = listed(share_of(events, task, threads)); });
    events_ += events.count;
  }

  Summary summary() override {
    Summary summary;
    for (const Part& part : parts_) summary.include(part.summary);
    return summary;
  }

  void write(void* output, bool is_past_cache) override {
    if constexpr (kRule == Rule::count) {
      if (binning_.dtype == DType::float64) return write_as(static_cast<double*>(output), is_past_cache);
      if (itemsize(binning_.dtype) == 8) return write_as(static_cast<uint64_t*>(output), is_past_cache);
      if (binning_.dtype != DType::float32) return write_as(static_cast<uint32_t*>(output), is_past_cache);
    }
    write_as(static_cast<std::conditional_t<kRule == Rule::histogram, uint8_t, float>*>(output),
             is_past_cache);
  }

  void read(int64_t* cells) override {
    const int64_t pixels = binning_.pixels();
    std::fill_n(cells, binning_.planes() * pixels, 0);
    TileShares shares;
    for (int64_t tile = 0; tile < binning_.channels * plane_tiles_; ++tile) {
      collect(tile, shares);
      shares.give_out(static_cast<int32_t>(binning_.span), [&, own = cells + start_of(tile)](uint32_t cell,
                                                                                             int32_t amount) {
        own[cell] = kRule == Rule::latest ? std::max<int64_t>(own[cell], amount) : own[cell] + amount;
        if (kRule == Rule::mean) ++own[cell + 2 * pixels];
      });
    }
  }

 private:
  struct Part {
    TileLists lists;
    Summary summary;
  };

  Part listed(const EventColumns& events) const {
    // A voxel's position may be one bin past the last.
    TileLists lists((binning_.channels + 1) * plane_tiles_, events.count);
    const int64_t pitch = plane_tiles_ * tuning::grid::kTileCells;
    const Summary summary = place_events(
        binning_, pitch, events,
        [&](const PlacedRun& placed, const TimeRange&) {
          lists.add(placed.cells, placed.firsts, tuning::grid::kRunEvents);
        },
        [&](int64_t pixel, int64_t offset, bool on) {
          const auto shares = shares_of<kRule>(binning_, offset, on);
          const Share share{static_cast<uint32_t>(shares.plane * pitch + pixel),
                            static_cast<int32_t>(shares.first)};
          lists.add(&share.cell, &share.amount, 1);
        });
    return {std::move(lists), summary};
  }

  int64_t start_of(int64_t tile) const {
    return tile / plane_tiles_ * binning_.pixels() + tile % plane_tiles_ * tuning::grid::kTileCells;
  }

  void collect(int64_t tile, TileShares& shares) const {
    shares.own.clear();
    shares.earlier.clear();
    shares.count = 0;
    for (const Part& part : parts_) {
      shares.count += part.lists.collect(tile, shares.own);
      if (kRule == Rule::voxel && tile / plane_tiles_ % (binning_.channels - binning_.off_plane) != 0)
        shares.count += part.lists.collect(tile - plane_tiles_, shares.earlier);
    }
  }

  template <class Out>
  void write_as(Out* output, bool is_past_cache) const {
    const int64_t bytes = binning_.channels * binning_.pixels() * int64_t{sizeof(Out)};
    const int threads = threads_for(device_, bytes + tuning::grid::kClearedBytesPerEvent * events_,
                                    tuning::grid::kSparseGrainBytes);
    tiles::share_tasks(threads, binning_.channels * plane_tiles_, [&](WorkQueue& queue) {
      TileWriter<kRule, Out> writer(binning_, is_past_cache);
      TileShares shares;
      while (const auto turn = queue.next()) {
        // A tile's planes come in a row, while the shares that two of them read are in the cache.
        const int64_t tile = *turn % binning_.channels * plane_tiles_ + *turn / binning_.channels;
        collect(tile, shares);
        const int64_t start = start_of(tile);
        writer.write(shares, start_of(tile + 1) - start, output + start);
      }
    });
  }

  Device device_;
  Binning binning_;
  int64_t plane_tiles_;
  std::vector<Part> parts_;
  int64_t events_ = 0;
};

}  // namespace

std::unique_ptr<Grid> make_sparse_grid(const Device& device, const Binning& binning, int64_t most_events) {
  if (most_events > tuning::grid::kMostListedEvents || binning.pixels() < tuning::grid::kFewestListedPixels ||
      binning.span > INT32_MAX)
    return nullptr;
  const int64_t cell_bytes = binning.rule == Rule::histogram ? 1 : (binning.rule == Rule::mean ? 8 : 4);
  const int64_t plane_bytes = threads_for(device, most_events, tuning::grid::kSparseGrainEvents) *
                              binning.planes() * binning.pixels() * cell_bytes;
  if (most_events * tuning::grid::kPlaneBytesPerEvent > plane_bytes) return nullptr;
  return visit_rule(binning.rule, [&](auto rule) -> std::unique_ptr<Grid> {
    return std::make_unique<SparseGrid<decltype(rule)::value>>(device, binning);
  });
}

}  // namespace isokern::detail
