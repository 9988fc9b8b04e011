#include <algorithm>
#include <bit>

#include "isokern/detail/threads.hpp"
#include "ops/arrays/scan/kernels.hpp"
#include "ops/arrays/scan/shared_scan.hpp"
#include "ops/arrays/tuning.hpp"

// Cuts a scan on the CPU into tiles, and deals them to threads.
namespace isokern::detail::tiles {
namespace {

struct ScanTiling {
  Layout layout = Layout::columns;
  PanelWish wish{};
  int64_t capacity;

  ScanTiling(const ArrayOperands& operands, int threads)
      : capacity(tuning::scan::kTileBytes / itemsize(operands.dtype)) {
    const Walk& lines = operands.lines;
    const Walk::Axis& along = operands.along.axes[0];
    const int64_t bytes = itemsize(operands.dtype);
    const auto is_nearer = [&](const Walk::Axis& axis, Side side) {
      return distance(axis, side) < distance(along, side);
    };
    const auto is_wide = [&](int axis) {
      return lines.axes[axis].extent * bytes >= tuning::scan::kNarrowestColumnsBytes;
    };
    const int read = nearest_axis(lines, kInput);
    const int written = nearest_axis(lines, kOutput);
    const bool writes_across = is_nearer(lines.axes[written], kOutput);
    const bool is_straight = !writes_across && !is_nearer(lines.axes[read], kInput);
    const auto kernels = TileScanKernels::best(operands.dtype, operands.op, operands.heads != nullptr);
    wish = {writes_across ? written : read, 1, along.extent, true};
    const bool fills_vectors = lines.axes[written].extent * bytes >= tuning::scan::kFullColumnsBytes;
    if (writes_across && (fills_vectors || (is_wide(written) && written == read))) {
      wish.lines = capacity / std::min(along.extent, is_nearer(lines.axes[read], kInput)
                                                         ? tuning::scan::kFewestTileRows
                                                         : tuning::scan::kTurnedRunElements);
    } else if (is_wide(longest_axis(lines)) &&
               along.extent * bytes <
                   (is_straight ? kernels.shortest_row_bytes : tuning::scan::kShortestTurnedRowBytes)) {
      capacity = tuning::scan::kShortLinesTileBytes / bytes;
      wish.lanes_axis = is_wide(read) ? read : longest_axis(lines);
      wish.lines = capacity / along.extent;
    } else {
      layout = Layout::rows;
      for (const Walk::Axis& axis : lines.axes)
        wish.lines *= is_nearer(axis, kInput) || is_nearer(axis, kOutput) ? axis.extent : 1;
      wish.lines = std::max(std::min(wish.lines, tuning::scan::kTurnedRunElements), capacity / along.extent);
      return;
    }
    const int64_t share = ceil_div(lines.count(), threads);
    const bool takes_share = share * bytes >= tuning::scan::kCachedWidthBytes &&
                             share * along.extent * bytes <= tuning::scan::kNearBytes;
    wish.lines = std::min({wish.lines, tuning::scan::kWidestColumnsBytes / bytes,
                           takes_share ? share : std::max(share, tuning::scan::kSharedWidthBytes / bytes)});
  }

  int64_t tile_length(const Panel& panel) const {
    const int64_t most = std::max(capacity / panel.lines(), tuning::scan::kFewestTileRows);
    return wish.length <= most + most / 2 ? std::bit_ceil<uint64_t>(wish.length)
                                          : std::bit_floor<uint64_t>(most);
  }
};

/// Sharing a panel costs about a quarter more work and two blocks' time, but leaves no thread idle if it has
/// enough blocks.
bool shares_panels(int threads, int64_t panels, int64_t blocks) {
  const int64_t apart = ceil_div(panels, threads) * blocks;
  const int64_t together = panels * (ceil_div(blocks, threads) + 2);
  return threads > 1 && together + together / 4 < apart;
}

void scan_on_cpu(const Device& device, const ArrayOperands& operands) {
  if (is_short_row(operands) && operands.heads == nullptr && operands.output_dtype == operands.dtype &&
      operands.along.axes[0].output == 1)
    return scan_short_row(operands);
  const int64_t size = operands.lines.count() * operands.along.count();
  const int threads = threads_for(device, size, tuning::scan::kGrainBytes / itemsize(operands.dtype));
  const ScanTiling tiling(operands, threads);
  const PanelGrid grid(operands.lines, tiling.wish);
  const LineBlocks blocks(operands, tiling.tile_length(grid.largest()));
  if (shares_panels(threads, grid.count(), blocks.count())) {
    for (int64_t index = 0; index < grid.count(); ++index) {
      InterruptScope::poll();
      scan_together(threads, operands, tiling.layout, grid[index], blocks);
    }
    return;
  }
  share_tasks(threads, grid.count(), [&](WorkQueue& queue) {
    PanelScanner scanner(operands, tiling.layout);
    while (const auto index = queue.next()) {
      scanner.begin(grid[*index], operands.state);
      for (int64_t block = 0; block < blocks.count(); ++block) {
        if (block > 0) InterruptScope::poll();
        scanner.load(blocks[block]);
        scanner.scan(blocks[block + 1]);
      }
      if (operands.state != nullptr) scanner.save(operands.state);
    }
  });
}

}  // namespace
}  // namespace isokern::detail::tiles

namespace isokern::detail {

ScanKernels ScanKernels::cpu() { return {tiles::scan_on_cpu}; }

}  // namespace isokern::detail
