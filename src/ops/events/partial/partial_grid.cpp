#include "isokern/events/partial_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "isokern/error.hpp"
#include "ops/events/partial/cells.hpp"
#include "ops/events/rendering.hpp"

namespace isokern::events {
namespace {

using namespace detail;

// Users store these words. "IKGRID", then the version of their layout.
constexpr int64_t kTag = 0x494B'4752'4944'0001;

/// The cells follow.
struct Header {
  int64_t tag;
  int64_t events;
  GridWords grid;
};

constexpr int64_t kHeaderWords = sizeof(Header) / sizeof(int64_t);

Header header_of(const Array& words) {
  Header header{};
  std::memcpy(&header, words.raw_data(), sizeof(Header));
  return header;
}

std::span<int64_t> cells_of(const Array& words) {
  return {words.data<int64_t>() + kHeaderWords, static_cast<size_t>(words.size() - kHeaderWords)};
}

Array new_words(const Header& header, int64_t cells) {
  Array words = Array::empty({kHeaderWords + cells}, DType::int64);
  std::memcpy(words.raw_data(), &header, sizeof(Header));
  return words;
}

Array copy_of(const Array& words) {
  Array duplicate = Array::empty(words.shape(), words.dtype());
  copy(duplicate, words);
  return duplicate;
}

[[noreturn]] void refuse_state() {
  throw FormatError("this is no state of a partial grid, or one from a later version");
}

GridSpec grid_spec_of(const Header& header) {
  std::optional<GridSpec> grid_spec = grid_spec_in(header.grid);
  if (!grid_spec || header.tag != kTag || header.events < 0) refuse_state();
  return *std::move(grid_spec);
}

/// The bound on a cell's magnitude that keeps sums of parts from overflowing.
__int128 most_in_cell(const Binning& binning, int64_t events) {
  if (binning.rule == Rule::latest) return INT32_MAX;
  return __int128{events} *
         (binning.rule == Rule::mean ? 1 << 30 : (binning.rule == Rule::voxel ? binning.span : 1));
}

/// The words without what leaves the cells' meaning alone, so that a part of 0.1.0 adds to one of the same
/// call. That release counted in uint64 unless told, and accepted the time at which the axis ends.
GridWords meaning_of(GridWords words) {
  const auto rule = static_cast<Rule>(words.rule);
  words.window_us = 0;
  if (rule == Rule::count) {
    if (words.is_tone_mapped == 0 && words.dtype == static_cast<int64_t>(DType::uint64))
      words.dtype = static_cast<int64_t>(DType::int64);
    return words;
  }
  const bool has_bins = rule == Rule::voxel || rule == Rule::histogram;
  const __int128 end = __int128{words.origin} + (has_bins ? words.span : 0);
  if (words.last_accepted == end && end > INT64_MIN) --words.last_accepted;
  return words;
}

}  // namespace

PartialGrid::PartialGrid(Render render, const Events& events) {
  const auto keep_cells = [&](const GridSpec& given, const Device& device, const std::optional<Array>& out) {
    const GridSpec grid_spec = given.over(events.window());
    if (out) throw InvalidArgument(fmt::format("{}: a partial grid takes no out", grid_spec.operation));
    if (grid_spec.needs_times()) {
      throw InvalidArgument(
          fmt::format("{}: parts must share one time axis; give t_start and t_end", grid_spec.operation));
    }
    const Accumulated sums = accumulate(grid_spec, events, device);
    words_ = new_words({kTag, sums.events, words_of(grid_spec, sums.binning)}, cell_count(sums.binning));
    read_cells(sums, cells_of(words_));
    return Array();
  };
  render(Rendering::with_hook(events, {keep_cells}));
}

PartialGrid PartialGrid::operator+(const PartialGrid& other) const {
  Header header = header_of(words_);
  GridWords others = header_of(other.words_).grid;
  if (header.grid != others) {
    header.grid = meaning_of(header.grid);
    others = meaning_of(others);
  }
  if (header.grid != others)
    throw InvalidArgument("partial grids can be added only with the same representation, sensor and options");
  if (__builtin_add_overflow(header.events, other.count(), &header.events))
    throw InvalidArgument("a partial grid holds fewer than 2^63 events");
  const GridSpec grid_spec = grid_spec_of(header);
  grid_spec.check_capacity(grid_spec.binning, header.events);
  PartialGrid both;
  both.words_ = new_words(header, cell_count(grid_spec.binning));
  const auto merge = [&](auto rule) {
    std::ranges::transform(cells_of(words_), cells_of(other.words_), cells_of(both.words_).begin(), rule);
  };
  if (grid_spec.binning.rule == Rule::latest) {
    merge([](int64_t a, int64_t b) { return std::max(a, b); });
  } else {
    merge(std::plus());
  }
  return both;
}

Array PartialGrid::result() const {
  return finish_cells(Device(), grid_spec_of(header_of(words_)), cells_of(words_), count());
}

int64_t PartialGrid::count() const { return header_of(words_).events; }

Array PartialGrid::state() const { return copy_of(words_); }

PartialGrid PartialGrid::from_state(const Array& state) {
  if (state.dtype() != DType::int64 || state.rank() != 1 || state.size() < kHeaderWords) refuse_state();
  PartialGrid grid;
  grid.words_ = copy_of(state);
  const Binning binning = grid_spec_of(header_of(grid.words_)).binning;
  const __int128 most = most_in_cell(binning, grid.count());
  const __int128 least = binning.rule == Rule::voxel ? -most : 0;
  if (state.size() != kHeaderWords + cell_count(binning) ||
      !std::ranges::all_of(cells_of(grid.words_),
                           [&](int64_t cell) { return cell >= least && cell <= most; }))
    refuse_state();
  const std::span<int64_t> cells = cells_of(grid.words_);
  if (binning.rule == Rule::count && std::accumulate(cells.begin(), cells.end(), __int128{0}) > most)
    refuse_state();
  return grid;
}

}  // namespace isokern::events
