#include "ops/events/batch/group.hpp"

#include <algorithm>
#include <bit>

#include "backends/dispatch.hpp"
#include "ops/events/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

using events::Batch;
using events::Events;
using events::Rows;

constexpr int64_t kRecordBytes = 8;

int64_t round_to_fours(int64_t count) { return ceil_div(count, 4) * 4; }

int64_t widest_slab(const Binning& binning, const BatchLimits& limits) {
  return limits.shared_words / slab_words(binning, 4) * 4;
}

Rows covering(const Rows& a, const Rows& b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }

bool has_one_stream(const Batch& items) { return &items.stream_of(0) == &items.stream_of(items.size() - 1); }

BatchLayout lay_out(const Batch& items, const Binning& binning, const BatchLimits& limits) {
  const int64_t wanted = std::clamp(ceil_div(binning.pixels() * items.size(), tuning::batch::kWantedBlocks),
                                    tuning::batch::kNarrowestSlabPixels, tuning::batch::kWidestSlabPixels);
  const int64_t least_tile = ceil_div(binning.pixels(), limits.most_tiles);
  const int64_t tile =
      std::max(least_tile, std::min({wanted, widest_slab(binning, limits), binning.pixels()}));
  BatchLayout layout{};
  layout.slabs_per_tile = static_cast<int>(ceil_div(tile, widest_slab(binning, limits)));
  layout.slab_pixels = static_cast<int>(round_to_fours(ceil_div(tile, layout.slabs_per_tile)));
  layout.tiles = static_cast<int>(ceil_div(binning.pixels(), layout.tile_pixels()));
  layout.first_pieces = {0};
  for (const Rows& rows : items.rows())
    layout.first_pieces.push_back(layout.pieces() +
                                  static_cast<int>(ceil_div(rows.size(), limits.piece_events)));
  const int64_t threads_per_piece = limits.sum_threads * items.size() / std::max(layout.pieces(), 1);
  layout.lanes = static_cast<int>(std::min<uint64_t>(
      std::bit_floor<uint64_t>(std::max<int64_t>(threads_per_piece, 8)), limits.sum_threads));
  return layout;
}

/// The items as parts of one stream on the GPU.
Batch packed(const Batch& items, const Device& gpu) {
  std::vector<Rows> rows = items.rows();
  if (has_one_stream(items)) {
    Rows all = rows.front();
    for (const Rows& item : rows) all = covering(all, item);
    for (Rows& item : rows) item = {item.begin - all.begin, item.end - all.begin};
    return {items.stream_of(0).slice(all.begin, all.end).to(gpu), rows};
  }
  std::vector<Events> parts;
  int64_t end = 0;
  for (Rows& item : rows) {
    parts.push_back(items[std::ssize(parts)]);
    item = {end, end + item.size()};
    end = item.end;
  }
  return {events::concatenate(parts).to(gpu), rows};
}

}  // namespace

int64_t end_of_group(const Batch& items, int64_t first, const Binning& binning, const Device& gpu,
                     bool in_place) {
  const BatchLimits limits = kernels_for<BatchKernels>(gpu).limits(gpu);
  if (widest_slab(binning, limits) * tuning::batch::kMostSlabsPerTile * limits.most_tiles < binning.pixels())
    return first;
  const int64_t launch_bytes = chunk_bytes(gpu, true);
  const int64_t scratch_limit = std::min(tuning::batch::kScratchBytes, launch_bytes);
  const int64_t item_bytes = binning.channels * round_to_fours(binning.pixels()) * itemsize(binning.dtype);
  const int64_t output_limit = in_place && binning.pixels() % 4 == 0
                                   ? std::min<int64_t>(launch_bytes, int64_t{1} << 34)
                                   : scratch_limit;
  const int64_t tiles = std::min(limits.most_tiles, ceil_div(binning.pixels(), 4));
  const int64_t piece_bytes = std::max(limits.piece_events * kRecordBytes, 4 * (tiles + 1));
  int64_t pieces = 0;
  Rows cover = items.rows()[first];
  int64_t end = first;
  for (; end < items.size(); ++end) {
    const Rows& rows = items.rows()[end];
    // An empty item counts as a piece too, which bounds the tables.
    pieces += std::max<int64_t>(ceil_div(rows.size(), limits.piece_events), 1);
    cover = covering(cover, rows);
    if (rows.size() > tuning::batch::kLongestItemEvents || pieces * piece_bytes > scratch_limit ||
        cover.size() * kRecordBytes > scratch_limit || (end + 1 - first) * item_bytes > output_limit)
      break;
  }
  return end;
}

std::unique_ptr<PendingSummaries> start_group(const Batch& items, const Binning& binning,
                                              std::span<const AxisRule> axes, const Array& cells) {
  const Device& gpu = cells.device();
  const auto kernels = kernels_for<BatchKernels>(gpu);
  const BatchLayout layout = lay_out(items, binning, kernels.limits(gpu));
  const bool ready = items.device() == gpu && (kernels.takes_separate_arrays || has_one_stream(items));
  const Batch resident = ready ? items : packed(items, gpu);
  std::vector<EventColumns> columns;
  columns.reserve(items.size());
  for (const Rows& rows : resident.rows())
    columns.push_back(
        EventColumns::of(resident.stream_of(std::ssize(columns))).slice(rows.begin, rows.size()));

  const int64_t pixels = binning.pixels();
  const int64_t pitch = round_to_fours(pixels);
  const auto render_into = [&](const Array& output) {
    return kernels.render(gpu, {binning, layout, columns, axes, output.raw_data(), pitch});
  };
  if (pitch == pixels && reinterpret_cast<uintptr_t>(cells.raw_data()) % 16 == 0) return render_into(cells);
  const int64_t planes = cells.size() / pixels;
  const Array padded = Array::empty({planes, pitch}, cells.dtype(), gpu);
  std::unique_ptr<PendingSummaries> pending = render_into(padded);
  copy(cells.reshape({planes, pixels}), padded.slice(0, pixels, 1));
  return pending;
}

}  // namespace isokern::detail
