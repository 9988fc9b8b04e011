#include "ops/arrays/tiles/transfer.hpp"

#include <algorithm>

namespace isokern::detail::tiles {
namespace {

bool has_layout(const Panel& panel, Side side, int64_t step, Layout layout) {
  if (layout == Layout::rows) return step == 1;
  if (panel.lanes.extent > 1 && panel.lanes.*side != 1) return false;
  return layout == Layout::columns || panel.strips.extent == 1 || panel.strips.*side == panel.lanes.extent;
}

Tile tile_in_place(const char* data, const Panel& panel, Side side, int64_t length, int64_t step,
                   Layout layout) {
  return {const_cast<char*>(data),
          panel.lanes.extent,
          panel.strips.extent,
          length,
          layout == Layout::rows ? panel.lanes.*side : 1,
          panel.strips.*side,
          step};
}

}  // namespace

TileReader::TileReader(const void* data, DType stored, DType wanted, const Walk& along, int64_t size)
    : data_(static_cast<const char*>(data)),
      along_(along),
      copier_({.from = stored, .to = wanted, .loads = true, .array_size = size}) {}

bool TileReader::can_stay(const Panel& panel, Layout layout) const {
  return !copier_.converts() && has_layout(panel, kInput, along_.axes[0].input, layout);
}

Tile TileReader::read(const Panel& panel, int64_t first, int64_t length, Layout layout) {
  const Walk::Axis& run = along_.axes[0];
  const bool is_one_run = along_.rank == 1 || first % run.extent + length <= run.extent;
  if (!can_stay(panel, layout) || (layout == Layout::rows && !is_one_run))
    return read_copy(panel, first, length, layout);
  has_copied_ = false;
  const int64_t start = panel.origin.input + (is_one_run ? along_.at(first).input : 0);
  Tile tile = tile_in_place(data_ + start * copier_.from_bytes(), panel, kInput, length, run.input, layout);
  if (!is_one_run) tile.row_offsets = list_rows(first, length);
  return tile;
}

Tile TileReader::read_copy(const Panel& panel, int64_t first, int64_t length, Layout layout) {
  const Tile tile =
      Tile::packed(elements_.reserve(panel.lines() * length * copier_.to_bytes()), panel, length, layout);
  read_into(tile, panel, first);
  has_copied_ = true;
  return tile;
}

// A stretch of several axes is a few boxes: each has some axes whole, and a part of the next.
void TileReader::read_into(const Tile& tile, const Panel& panel, int64_t first) {
  for (int64_t done = 0; done < tile.length;) {
    int64_t index = first + done;
    int64_t start = panel.origin.input;
    Box box;
    box.add({panel.lanes.extent, panel.lanes.input, tile.lane_stride});
    box.add({panel.strips.extent, panel.strips.input, tile.strip_stride});
    int64_t count = 1;
    int64_t room = tile.length - done;
    for (int k = 0; k < along_.rank; ++k) {
      const Walk::Axis& axis = along_.axes[k];
      const bool is_slowest = k + 1 == along_.rank;
      const int64_t place = is_slowest ? index : index % axis.extent;
      const int64_t taken = std::clamp<int64_t>(room, 1, axis.extent - place);
      start += place * axis.input;
      box.add({taken, axis.input, count * tile.step});
      count *= taken;
      if (is_slowest) break;
      index /= axis.extent;
      room = taken < axis.extent ? 0 : room / axis.extent;
    }
    copier_.copy(box, data_ + start * copier_.from_bytes(),
                 static_cast<char*>(tile.data) + done * tile.step * copier_.to_bytes());
    done += count;
  }
}

const int64_t* TileReader::list_rows(int64_t first, int64_t length) {
  auto* offsets = row_offsets_.reserve<int64_t>(length);
  const auto [inner, outer] = std::pair(along_.axes[0], along_.axes[1]);
  for (int64_t done = 0; done < length;) {
    int64_t place = (first + done) % inner.extent;
    int64_t start = along_.at(first + done - place).input;
    for (int64_t run = (first + done) / inner.extent % outer.extent; run < outer.extent && done < length;
         ++run, place = 0, start += outer.input) {
      const int64_t count = std::min(inner.extent - place, length - done);
      for (int64_t i = 0; i < count; ++i) offsets[done + i] = start + (place + i) * inner.input;
      done += count;
    }
  }
  return offsets;
}

TileWriter::TileWriter(void* data, DType given, DType stored, int64_t step, int64_t size, bool clamps)
    : data_(static_cast<char*>(data)),
      step_(step),
      copier_({.from = given, .to = stored, .loads = false, .array_size = size, .clamps = clamps}) {}

Tile TileWriter::open(const Panel& panel, int64_t first, int64_t length, Layout layout) {
  to_ = data_ + (panel.origin.output + first * step_) * copier_.to_bytes();
  from_ = nullptr;
  if (!copier_.converts() && has_layout(panel, kOutput, step_, layout))
    return tile_in_place(to_, panel, kOutput, length, step_, layout);
  const Tile tile =
      Tile::packed(elements_.reserve(panel.lines() * length * copier_.from_bytes()), panel, length, layout);
  from_ = static_cast<const char*>(tile.data);
  pending_ = {};
  pending_.add({tile.lanes, tile.lane_stride, panel.lanes.output});
  pending_.add({tile.strips, tile.strip_stride, panel.strips.output});
  pending_.add({length, tile.step, step_});
  return tile;
}

void TileWriter::commit() {
  if (from_ != nullptr) copier_.copy(pending_, from_, to_);
}

}  // namespace isokern::detail::tiles
