#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "ops/arrays/reduce/tile_kernels.hpp"
#include "ops/arrays/reduce/tiled.hpp"
#include "ops/arrays/tiles/transfer.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

Walk part_of(const Walk& walk, int first, int end) {
  Walk part{end - first, {}};
  std::copy(walk.axes + first, walk.axes + end, part.axes);
  return part;
}

/// The rows of all lines. In the output, lines are `line_stride` apart, and the rows of one `row_stride`.
Walk all_rows(const Pass& pass, int split, int64_t line_stride, int64_t row_stride) {
  Walk rows{0, {}};
  for (const Walk::Axis& axis : pass.lines.axes) {
    if (axis.extent > 1) rows.axes[rows.rank++] = {axis.extent, axis.input, axis.output * line_stride};
  }
  for (int k = split; k < pass.along.rank; row_stride *= pass.along.axes[k++].extent)
    rows.axes[rows.rank++] = {pass.along.axes[k].extent, pass.along.axes[k].input, row_stride};
  return rows;
}

/// Finds the totals of a sum's blocks of kFanIn floats. A block belongs to the row in which it starts, and
/// may end in the next. A row's output offset is the position of its first element, with the lines padded to
/// whole blocks and laid end to end.
class BlockTotals {
 public:
  BlockTotals(const Pass& pass, int split)
      : pass_(pass),
        kernels_(TileReduceKernels::best(pass.dtype, pass.op, pass.input_dtype)),
        within_row_(part_of(pass.along, 0, split)),
        between_rows_(part_of(pass.along, split, pass.along.rank)),
        row_length_(within_row_.count()),
        padded_length_(ceil_div(pass.along.count(), kFanIn) * kFanIn),
        steps_(ceil_div(row_length_ + kFanIn - std::gcd(row_length_, kFanIn), kFanIn)),
        rows_(all_rows(pass, split, padded_length_, row_length_)) {}

  int64_t per_line() const { return padded_length_ / kFanIn; }

  template <class Word>
  void find(Word* totals) const {
    constexpr int64_t kBytes = sizeof(Word);
    const int threads = pass_.threads();
    const int64_t capacity =
        std::min(tuning::reduce::kTaskBytes / kBytes, threads > 1 ? pass_.size() / (2 * threads) : INT64_MAX);
    // A task that does not start its rows must read a step more, so rows are cut only if they are long.
    const int64_t fewest_steps = std::min(steps_, kFanIn);
    const int64_t lines = std::clamp<int64_t>(capacity / (fewest_steps * kFanIn), kFanIn,
                                              tuning::reduce::kPageRunBytes / kBytes);
    const PanelGrid grid = grid_of(lines);
    const int64_t most_steps = std::clamp(capacity / (grid.largest().lines() * kFanIn), fewest_steps,
                                          tuning::reduce::kMostTaskSteps);
    const int64_t pieces = ceil_div(steps_, most_steps + most_steps / 4);
    share_tasks(threads, grid.count() * pieces, [&](WorkQueue& queue) {
      TileReader reader(pass_.input, pass_.input_dtype, pass_.dtype, within_row_, pass_.size());
      Buffer lanes;
      Buffer ends;
      while (const auto task = queue.next()) {
        const Panel panel = grid[*task / pieces];
        const int64_t first = steps_ * (*task % pieces) / pieces;
        const int64_t end = steps_ * (*task % pieces + 1) / pieces;
        store(panel, first, end, add_steps<Word>(reader, lanes, ends, panel, first, end), totals);
      }
    });
  }

 private:
  /// Strips that are apart would have to be copied together, which pays only if they are tiny.
  PanelGrid grid_of(int64_t lines) const {
    const int axis = nearest_axis(rows_, kInput);
    const Walk::Axis& lanes = rows_.axes[axis];
    const bool are_apart = rows_.axes[nearest_axis(rows_, kInput, axis)].input != lanes.extent;
    if (lanes.input == 1 && are_apart && lanes.extent * row_length_ >= tuning::reduce::kSmallestStripElements)
      lines = std::min(lines, lanes.extent);
    return {rows_, {axis, lines, row_length_, false}};
  }

  /// Returns a padded row of totals for each step from `first` to `end`.
  template <class Word>
  const Word* add_steps(TileReader& reader, Buffer& lanes, Buffer& ends, const Panel& panel, int64_t first,
                        int64_t end) const {
    const int64_t pitch = padded_lanes(panel.lines());
    Word* phases = lanes.reserve<Word>((2 + kFanInLevels + end - first) * pitch);
    Word* pending = phases + pitch;
    Word* totals = pending + (kFanInLevels + 1) * pitch;
    std::fill_n(phases, (1 + kFanInLevels) * pitch, 0);
    for (int64_t strip = 0; strip < panel.strips.extent; ++strip) {
      const Word start = panel.origin.output + strip * panel.strips.output;
      const Word apart = panel.lanes.output;
      Word* own = phases + strip * panel.lanes.extent;
      for (int64_t lane = 0, count = panel.lanes.extent; lane < count; ++lane)
        own[lane] = (start + static_cast<Word>(lane) * apart) % kFanIn;
    }
    const int64_t copied_steps = ceil_div(tuning::reduce::kCopiedRowsBytes, kFanIn * pitch * sizeof(Word));
    const int64_t most_steps = reader.can_stay(panel, Layout::flat_columns) ? end : copied_steps;
    const int64_t whole_steps = std::min(end, row_length_ / kFanIn);
    for (int64_t step = std::max<int64_t>(first - 1, 0), count = 0; step < end; step += count) {
      count = step < whole_steps ? std::min(most_steps, whole_steps - step) : end - step;
      const Tile tile = step < whole_steps
                            ? reader.read(panel, step * kFanIn, count * kFanIn, Layout::flat_columns)
                            : read_ends<Word>(reader, ends, panel, step * kFanIn, count * kFanIn);
      kernels_.staggered_columns(tile.flattened(), phases, pending, totals + (step - first) * pitch);
    }
    return totals;
  }

  /// The last elements of each row, and then the first of the next.
  template <class Word>
  Tile read_ends(TileReader& reader, Buffer& ends, const Panel& panel, int64_t first, int64_t length) const {
    const Tile tile =
        Tile::packed(ends.reserve<Word>(panel.lines() * length), panel, length, Layout::columns);
    Tile own = tile;
    own.length = std::max<int64_t>(row_length_ - first, 0);
    reader.read_into(own, panel, first);
    Word* beyond = tile.line<Word>(0, 0) + own.length * tile.step;
    const int64_t borrowed = std::min(length - own.length, kFanIn - std::gcd(row_length_, kFanIn));
    std::fill(beyond + borrowed * tile.step, beyond + (length - own.length) * tile.step, 0);
    // The way to the next row can differ only for the last lane and the last strip.
    for (const auto& [strip, strips] : all_but_last_and_last(tile.strips)) {
      for (const auto& [lane, lanes] : all_but_last_and_last(tile.lanes)) {
        if (strips == 0 || lanes == 0) continue;
        const Tile part{beyond + strip * tile.strip_stride + lane,
                        lanes,
                        strips,
                        borrowed,
                        1,
                        tile.strip_stride,
                        tile.step};
        const int64_t position =
            panel.origin.output + strip * panel.strips.output + lane * panel.lanes.output;
        const int64_t row = position % padded_length_ / row_length_;
        if (row + 1 == between_rows_.count()) {
          fill_with_identity<Word>(part);
          continue;
        }
        Panel next = panel;
        next.lanes.extent = lanes;
        next.strips.extent = strips;
        next.origin.input += strip * panel.strips.input + lane * panel.lanes.input +
                             between_rows_.at(row + 1).input - between_rows_.at(row).input;
        reader.read_into(part, next, 0);
      }
    }
    return tile;
  }

  static std::array<std::pair<int64_t, int64_t>, 2> all_but_last_and_last(int64_t count) {
    return {{{0, count - 1}, {count - 1, 1}}};
  }

  template <class Word>
  void fill_with_identity(const Tile& tile) const {
    for (int64_t i = 0; i < tile.length; ++i) {
      for (int64_t strip = 0; strip < tile.strips; ++strip)
        std::fill_n(tile.line<Word>(strip, 0) + i * tile.step, tile.lanes, kernels_.bits.identity);
    }
  }

  template <class Word>
  void store(const Panel& panel, int64_t first, int64_t end, const Word* found, Word* totals) const {
    const int64_t pitch = padded_lanes(panel.lines());
    const int64_t row_length = row_length_;
    const Walk::Axis lanes = panel.lanes;
    for (int64_t strip = 0; strip < panel.strips.extent; ++strip) {
      uint64_t position = panel.origin.output + strip * panel.strips.output;
      for (int64_t lane = 0; lane < lanes.extent; ++lane, ++found, position += lanes.output) {
        const int64_t phase = position % kFanIn;
        const int64_t own_first = std::max<int64_t>(first, phase != 0 ? 1 : 0);
        const int64_t own_end = std::min(end, ceil_div(row_length + phase, kFanIn));
        Word* blocks = totals + position / kFanIn;
        for (int64_t step = first; step < end; step += 64 / sizeof(Word))
          __builtin_prefetch(blocks + step + tuning::reduce::kLanesAhead * lanes.output / kFanIn, 1);
#pragma GCC unroll 4
        for (int64_t step = own_first; step < own_end; ++step) blocks[step] = found[(step - first) * pitch];
      }
    }
  }

  const Pass& pass_;
  TileReduceKernels kernels_;
  Walk within_row_;
  Walk between_rows_;
  int64_t row_length_;
  int64_t padded_length_;
  int64_t steps_;  // Of kFanIn elements, until each row has had its last block.
  Walk rows_;
};

}  // namespace

void reduce_across_rows(const Pass& pass, int split) {
  const int64_t lines = pass.lines.count();
  if (!pass.adds_floats()) {
    const Walk row = part_of(pass.along, 0, split);
    return reduce_in_two_stages(pass, pass.along.count() / row.count(), row.count(), [&](Pass first) {
      first.lines = all_rows(pass, split, 1, lines);
      first.along = row;
      reduce_in_tiles(first);
    });
  }
  const BlockTotals blocks(pass, split);
  Buffer buffer;
  void* totals = buffer.reserve(lines * blocks.per_line() * itemsize(pass.dtype));
  visit_working_word(pass.dtype, [&]<class Word>(Word) { blocks.find(static_cast<Word*>(totals)); });
  reduce_in_tiles(pass.over(totals, {lines, blocks.per_line(), 1}, {blocks.per_line(), 1, 0}));
}

}  // namespace isokern::detail::tiles
