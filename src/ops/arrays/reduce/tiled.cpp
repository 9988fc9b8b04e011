#include "ops/arrays/reduce/tiled.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "isokern/detail/threads.hpp"
#include "ops/arrays/reduce/tile_reducer.hpp"
#include "ops/arrays/tiles/transfer.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

Layout layout_for(const Pass& pass, int lanes_axis) {
  const Walk::Axis& lanes = pass.lines.axes[lanes_axis];
  const int64_t step = distance(pass.along.axes[0], kInput);
  const int64_t bytes = itemsize(pass.dtype);
  const int64_t width = tuning::reduce::kVectorBytes / bytes;
  const bool adds_in_place =
      pass.adds_floats() && step == 1 && pass.along.rank == 1 && pass.input_dtype == pass.dtype;
  if (pass.along.count() < (adds_in_place ? tuning::reduce::kShortestAddedRowElements : width) &&
      pass.lines.count() >= width)
    return Layout::columns;
  const bool is_narrow = !pass.adds_floats() && step <= tuning::reduce::kNarrowColumnsBytes / bytes &&
                         pass.along.count() >= 4 * width;
  return distance(lanes, kInput) < step && !is_narrow ? Layout::columns : Layout::rows;
}

/// How many lines have elements between those of one.
int64_t interleaved_lines(const Pass& pass) {
  int64_t longest_step = 0;
  for (const Walk::Axis& axis : pass.along.axes) longest_step = std::max(longest_step, std::abs(axis.input));
  int64_t lines = 1;
  for (const Walk::Axis& axis : pass.lines.axes)
    lines *= distance(axis, kInput) < longest_step ? axis.extent : 1;
  return lines;
}

/// How a pass is cut into tiles.
struct Tiling {
  Layout layout;
  bool widens = false;
  PanelWish wish{};
  int64_t capacity = 0;

  Tiling(const Pass& pass, int threads, bool can_widen) {
    const int64_t length = pass.along.count();
    const int64_t bytes = itemsize(pass.dtype);
    int lanes_axis = nearest_axis(pass.lines, kInput);
    layout = layout_for(pass, lanes_axis);
    const Walk::Axis& run = pass.along.axes[0];
    const int64_t apart = distance(pass.lines.axes[lanes_axis], kInput);
    const bool is_in_rows = layout == Layout::rows;
    widens = can_widen && is_in_rows && length >= tuning::reduce::kShortestWideningElements;
    bool stays = is_in_rows ? run.input == 1 && pass.along.rank == 1 : pass.lines.axes[lanes_axis].input == 1;
    stays = stays && (widens || itemsize(pass.input_dtype) == bytes);
    // The lines of a tile that is copied anyway may as well lie along an axis that fills vectors.
    if (!is_in_rows && !stays && pass.lines.axes[lanes_axis].extent * bytes < tuning::reduce::kVectorBytes)
      lanes_axis = longest_axis(pass.lines);

    capacity = (!stays ? tuning::reduce::kCopiedTileBytes
                       : (pass.indices != nullptr ? tuning::reduce::kSearchedTileBytes
                                                  : tuning::reduce::kStreamedTileBytes)) /
               bytes;
    if (threads > 1) capacity = std::min(capacity, pass.size() / (2 * threads));
    int64_t lines = capacity / length;
    if (!is_in_rows) {
      lines = std::min(capacity / std::min(length, tuning::reduce::kShortestTileElements),
                       tuning::reduce::kWidestTileBytes / bytes);
    } else {
      lines = std::max(lines,
                       std::min({interleaved_lines(pass), tuning::reduce::kGatheredRunBytes / bytes / apart,
                                 capacity / tuning::reduce::kShortestTileElements}));
    }
    wish = {lanes_axis, std::clamp<int64_t>(lines, 1, tuning::reduce::kWidestTileBytes / bytes), length,
            length * bytes < tuning::reduce::kVectorBytes};
  }

  /// A power of two, unless it takes the lines whole.
  int64_t tile_length(const Panel& panel) const {
    const int64_t most = std::max(capacity / panel.lines(), tuning::reduce::kShortestTileElements);
    if (wish.length <= std::min(most + most / 2, kLongestRow)) return wish.length;
    return std::min<int64_t>(std::bit_floor<uint64_t>(most), kLongestRow);
  }
};

void reduce_each_tile(const Pass& pass, int threads, TileReduceKernels kernels, const Tiling& tiling,
                      const PanelGrid& grid, int64_t tile_length) {
  const int64_t length = pass.along.count();
  const int64_t lines = pass.lines.count();
  const int64_t pieces = ceil_div(length, tile_length);
  const bool is_large = pass.size() * itemsize(pass.dtype) >
                        std::max(tuning::reduce::kFarBytes, threads * tuning::reduce::kOwnCacheBytes);
  if (tiling.widens) kernels.rows = kernels.widening_rows;
  const auto find = tiling.layout == Layout::rows ? kernels.find_in_rows : kernels.find_in_columns;
  share_tasks(threads, grid.count() * pieces, [&](WorkQueue& queue) {
    TileReader reader(pass.input, pass.input_dtype, tiling.widens ? pass.input_dtype : pass.dtype, pass.along,
                      pass.size());
    TileWriter totals_writer(pass.output, pass.dtype, pass.output_dtype, lines, lines * pieces);
    TileWriter index_writer(pass.indices, DType::int64, DType::int64, lines, lines * pieces);
    Buffer levels;
    Buffer unwanted;
    while (const auto task = queue.next()) {
      const Panel panel = grid[*task / pieces];
      const int64_t piece = *task % pieces;
      const int64_t first = piece * tile_length;
      const Tile tile = reader.read(panel, first, std::min(tile_length, length - first), tiling.layout);
      void* totals = pass.output != nullptr ? totals_writer.open(panel, piece, 1, Layout::flat_columns).data
                                            : unwanted.reserve<uint64_t>(panel.lines());
      reduce_tile(kernels, tile, tiling.layout,
                  is_large && tile.length == kLongestRow && !reader.has_copied(), levels, totals);
      if (pass.indices != nullptr)
        find(tile, totals,
             static_cast<int64_t*>(index_writer.open(panel, piece, 1, Layout::flat_columns).data));
      totals_writer.commit();
      index_writer.commit();
    }
  });
}

/// Finds the extreme of each piece of one line, and then the index in the piece that wins.
void search_best_piece(const Pass& pass, int64_t piece_length,
                       FunctionRef<void(const Pass&)> compare_pieces) {
  const Walk::Axis& along = pass.along.axes[0];
  const int64_t pieces = ceil_div(along.extent, piece_length);
  reduce_in_two_stages(pass, pieces, piece_length, [&](Pass first) {
    std::fill_n(std::exchange(first.indices, nullptr), pieces, 0);
    compare_pieces(first);
  });
  const int64_t first = *pass.indices;
  Pass best = pass;
  best.input = static_cast<const char*>(pass.input) + first * along.input * itemsize(pass.input_dtype);
  best.along.axes[0].extent = std::min(piece_length, along.extent - first);
  reduce_in_tiles(best);
  *pass.indices += first;
}

}  // namespace

bool Pass::adds_floats() const { return op == Op::sum && !is_integral(dtype); }

int Pass::threads() const {
  return threads_for(device, size(), tuning::reduce::kGrainBytes / itemsize(dtype));
}

Pass Pass::over(const void* totals, const Walk::Axis& across, const Walk::Axis& within) const {
  Pass next = *this;
  next.input = totals;
  next.input_dtype = dtype;
  next.lines = {1, {across}};
  next.along = {1, {within}};
  return next;
}

void reduce_in_tiles(const Pass& pass) {
  const int threads = pass.threads();
  const TileReduceKernels kernels = TileReduceKernels::best(pass.dtype, pass.op, pass.input_dtype);
  const Tiling tiling(pass, threads, kernels.widening_rows != nullptr);
  const PanelGrid grid(pass.lines, tiling.wish);
  const int64_t length = pass.along.count();
  const int64_t piece =
      std::min<int64_t>(std::bit_floor<uint64_t>(length / tuning::reduce::kSearchedPieces), kLongestRow);
  const bool searches_late = pass.indices != nullptr && pass.lines.count() == 1 && pass.along.rank == 1 &&
                             piece >= tuning::reduce::kShortestSearchedElements;
  const int64_t tile_length = searches_late ? piece : tiling.tile_length(grid.largest());
  const int64_t pieces = ceil_div(length, tile_length);
  const auto run = [&](const Pass& stage) {
    reduce_each_tile(stage, threads, kernels, tiling, grid, tile_length);
  };
  if (searches_late) return search_best_piece(pass, tile_length, run);
  if (pieces == 1) return run(pass);
  reduce_in_two_stages(pass, pieces, tile_length, run);
}

void reduce_in_two_stages(const Pass& pass, int64_t pieces, int64_t length,
                          FunctionRef<void(Pass)> first_stage) {
  const int64_t lines = pass.lines.count();
  Buffer totals;
  Buffer indices;
  Pass first = pass;
  first.output = totals.reserve(pieces * lines * itemsize(pass.dtype));
  first.output_dtype = pass.dtype;
  if (pass.indices != nullptr) first.indices = indices.reserve<int64_t>(pieces * lines);
  first_stage(first);
  reduce_in_tiles(pass.over(first.output, {lines, 1, 1}, {pieces, lines, 0}));
  for (int64_t line = 0; pass.indices != nullptr && line < lines; ++line) {
    const int64_t piece = pass.indices[line];
    pass.indices[line] = piece * length + first.indices[piece * lines + line];
  }
}

}  // namespace isokern::detail::tiles
