#include "ops/events/partial/cells.hpp"

#include <algorithm>

#include "core/dtypes.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

bool is_within(int64_t value, int64_t least, int64_t most) { return value >= least && value <= most; }

bool has_fitting_dtype(const GridWords& words) {
  const auto is = [&](DType dtype) { return words.dtype == static_cast<int64_t>(dtype); };
  const auto rule = static_cast<Rule>(words.rule);
  if (words.is_tone_mapped != 0)
    return rule == Rule::count && is(DType::uint64) &&
           words.channels == (words.is_mask != 0 ? 2 : words.channels);
  if (rule == Rule::histogram) return is(DType::uint8);
  if (is(DType::float32) || is(DType::float16) || is(DType::bfloat16)) return true;
  return rule == Rule::count && (is(DType::int32) || is(DType::uint32) || is(DType::int64) ||
                                 is(DType::uint64) || is(DType::float64));
}

template <Rule kRule, class Bits>
void finish_as(const Device& host, const Binning& binning, std::span<const int64_t> cells,
               const Array& output) {
  const int64_t count = output.size();
  auto* bits = static_cast<Bits*>(output.raw_data());
  for_each_part(host, count, tuning::events::kPartialGrainCells, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      bits[i] = static_cast<Bits>(
          finish_cell<kRule>(binning, cells[i], kRule == Rule::mean ? cells[i + count] : 0));
  });
}

}  // namespace

GridWords words_of(const GridSpec& grid_spec, const Binning& planned) {
  const ToneMap tone_map = grid_spec.tone_map.value_or(ToneMap{});
  return {static_cast<int64_t>(planned.rule),
          planned.width,
          planned.height,
          planned.channels,
          static_cast<int64_t>(grid_spec.narrow_dtype.value_or(planned.dtype)),
          planned.steps,
          planned.cutoff,
          planned.rule == Rule::voxel ? planned.off_plane != 0 : planned.exact,
          static_cast<int64_t>(planned.decay.horizon),
          grid_spec.window_us,
          planned.accepted.first,
          planned.accepted.last,
          planned.origin,
          planned.span,
          grid_spec.tone_map.has_value(),
          tone_map.is_mask,
          bit_cast<int64_t>(tone_map.percentile),
          tone_map.white};
}

std::optional<GridSpec> grid_spec_in(const GridWords& words) {
  const auto percentile = bit_cast<double>(words.percentile_bits);
  if (!is_within(words.rule, 0, static_cast<int64_t>(Rule::mean)) || !is_within(words.width, 1, UINT16_MAX) ||
      !is_within(words.height, 1, UINT16_MAX) ||
      !is_within(words.channels, 1, kMostCells / (words.width * words.height)) ||
      !is_within(words.cutoff, 0, 255) || words.span < 1 || !(percentile >= 0 && percentile <= 100) ||
      !has_fitting_dtype(words))
    return {};
  GridSpec grid_spec{"partial grid",
                     {.rule = static_cast<Rule>(words.rule),
                      .width = static_cast<int>(words.width),
                      .height = static_cast<int>(words.height),
                      .channels = static_cast<int>(words.channels),
                      .cutoff = static_cast<int>(words.cutoff),
                      .span = words.span}};
  grid_spec.set_dtype(static_cast<DType>(words.dtype));
  if (words.is_tone_mapped != 0) grid_spec.tone_map = {words.is_mask != 0, percentile, words.white != 0};
  return grid_spec;
}

void read_cells(const Accumulated& sums, std::span<int64_t> cells) {
  sums.grid->read(cells.data());
  if (sums.binning.rule != Rule::histogram) return;
  for (int64_t& cell : cells) cell = std::min<int64_t>(cell, sums.binning.cutoff);
}

Array finish_cells(const Device& host, const GridSpec& planned, std::span<const int64_t> cells,
                   int64_t events) {
  const Binning& binning = planned.binning;
  const Array finished = Array::empty({1, binning.channels, binning.height, binning.width}, binning.dtype);
  visit_rule(binning.rule, [&](auto rule) {
    constexpr Rule kRule = decltype(rule)::value;
    if (kRule == Rule::count && itemsize(binning.dtype) == 8)
      return finish_as<Rule::count, uint64_t>(host, binning, cells, finished);
    finish_as<kRule, std::conditional_t<kRule == Rule::histogram, uint8_t, uint32_t>>(host, binning, cells,
                                                                                      finished);
  });
  const Shape shape{planned.output_channels(), binning.height, binning.width};
  if (!planned.converts_cells()) return finished.reshape(shape);
  const Array output = Array::empty({1, shape[0], shape[1], shape[2]}, planned.output_dtype());
  planned.convert_cells(host, finished, events, output);
  return output.reshape(shape);
}

}  // namespace isokern::detail
