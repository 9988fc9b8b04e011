#include "ops/dsp/fft/cpu_tables.hpp"

#include <algorithm>

#include "isokern/detail/portability.hpp"
#include "ops/dsp/fft/factors.hpp"
#include "ops/dsp/fft/plan.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

Array first_twiddles(int64_t length, int radix, DType dtype) {
  constexpr int64_t kWidest = CpuTables::kWidest;
  const int64_t rows = ceil_div(length / radix, kWidest) * (radix - 1);
  const Array points = conjugate_points(rows * kWidest, dtype, [&](int64_t i) {
    const int64_t row = i / kWidest;
    return point_at_fraction((row % (radix - 1) + 1) * (row / (radix - 1) * kWidest + i % kWidest), length);
  });
  return Array::wrap(points.raw_data(), {rows, 2, kWidest}, part_dtype(dtype), {}, {2 * kWidest, 1, 2})
      .contiguous();
}

/// With the radix 1 first, there is no first pass.
std::shared_ptr<CpuTables> tables_for(std::span<const int> radices, DType dtype) {
  const int64_t length = product_of(radices);
  const auto later = radices.subspan(1);
  const Placement placement(later);
  auto tables = std::make_shared<CpuTables>();
  tables->length = length;
  tables->dtype = dtype;
  tables->radix = radices[0];
  tables->column_length = length / radices[0];
  if (radices[0] > 1) tables->first_twiddles = first_twiddles(length, radices[0], dtype);
  tables->footprint = placement.footprint() + 1;
  tables->input_places = placement.inputs();
  tables->input_places.resize(tables->column_length + CpuTables::kWidest, placement.footprint());
  tables->bin_places = placement.bins();
  tables->bin_places.push_back(placement.footprint());
  tables->bytes = (length + tables->column_length) * itemsize(dtype) + 8 * tables->column_length;
  for (size_t pass = 0; pass < later.size(); ++pass) {
    const int radix = later[pass];
    const int64_t left = product_of(later.subspan(pass + 1));
    tables->passes.push_back(
        {radix, left, placement.stride(pass), conjugate_points(left * (radix - 1), dtype, [&](int64_t i) {
           return point_at_fraction((i % (radix - 1) + 1) * (i / (radix - 1)), left * radix);
         })});
  }
  return tables;
}

/// Of the places in the rounds that it takes to do `count` things, so many at once.
double share_in_use(int64_t count, int64_t at_once) {
  return static_cast<double>(count) / static_cast<double>(ceil_div(count, at_once) * at_once);
}

/// Whether each of these lines can have a lane.
bool fits_lanes(const FftTables& tables, int64_t lines) {
  if (tables.length < tuning::fft::kShortestAlonePoints) return true;
  return tables.length <= tuning::fft::kLongestInLanesPoints && lines >= tuning::fft::kFewestLinesInLanes;
}

}  // namespace

std::shared_ptr<const FftTables> prepare_cpu_tables(const Device& /*device*/, int64_t length, DType dtype) {
  std::vector<int> radices = radices_of(length);
  const auto tables = tables_for(radices, dtype);
  if (length > tuning::fft::kLongestInLanesPoints) return tables;
  if (length > 1) radices.insert(radices.begin(), 1);
  tables->for_lanes = tables_for(radices, dtype);
  tables->bytes += tables->for_lanes->bytes;
  return tables;
}

bool suits_strides(const FftTables& tables, int64_t lines) {
  return lines * tables.length * itemsize(tables.dtype) <= tuning::fft::kMostStridedBytes ||
         fits_lanes(tables, lines);
}

bool runs_in_lanes(const FftJob& job, int64_t lanes, int threads) {
  const auto& tables = static_cast<const CpuTables&>(*job.tables);
  if (tables.length > tuning::fft::kLongestInLanesPoints || job.spectrum_pitch != 0) return false;
  const auto is_strided = [](const Frames& frames) { return frames.step > (frames.gap == 1 ? 2 : 1); };
  const bool has_strides = is_strided(job.from) || is_strided(job.to);
  if (tables.length < tuning::fft::kShortestAlonePoints || (has_strides && fits_lanes(tables, job.lines)))
    return true;
  // A line alone has a lane for each column in its first pass, and then one for each output of that.
  const double alone = share_in_use(tables.column_length, lanes) * share_in_use(tables.radix, lanes) *
                       share_in_use(job.lines, threads);
  const bool stays = !has_strides && job.from.factors == nullptr && tables.column_length % lanes == 0 &&
                     tables.column_length > lanes;
  return share_in_use(job.lines, lanes * threads) >
         alone * (stays ? tuning::fft::kSpeedInPlace : tuning::fft::kSpeedOfCopy);
}

}  // namespace isokern::detail
