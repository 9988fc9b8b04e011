#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "isokern/math.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/tuning.hpp"
#include "ops/copula/work.hpp"
#include "ops/fuse/inner.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace detail {
namespace {

/// Of the samples' columns and some rows: for each row, the share of the samples that are nowhere above it.
TracedList shares_below(std::span<const Traced> given) {
  const Traced& samples = given[0];
  const Traced& rows = given[1];
  const auto count_column = [&](const Traced& column, const Traced& inside) {
    const Traced sample = samples.at_clamped({column, arange(samples.extent(1))});
    return inside && sample <= rows.at_clamped({arange(rows.extent(0)).expand_dims(1), column});
  };
  const Traced everywhere = arange(rows.extent(0)).expand_dims(1) + arange(samples.extent(1)) >= 0;
  const Traced inside = fori_loop(0, samples.extent(0), count_column, everywhere);
  const Traced share = sum(inside.astype(DType::int32), {.axis = 1}) / samples.extent(1);
  const Traced is_bad = !(isokern::abs(rows - 0.5) <= 0.5 + copula::kProbabilitySlack);
  return {where(sum(is_bad.astype(DType::int32), {.axis = 1}) > 0, double{NAN}, share)};
}

copula::SampleOptions sampling_for(const copula::CdfOptions& options) {
  return {.seed = options.seed, .clip_eps = options.clip_eps, .qmc = true};
}

}  // namespace

CdfPlan::CdfPlan(const copula::Vine& vine, const ArraySpec& table, const copula::CdfOptions& options)
    : sampling(vine,
               checked_range<int64_t>("cdf", "the number of samples", options.samples, 1,
                                      kMostJobNumbers / vine.variables()),
               sampling_for(options)) {
  // Left limits may follow, and do not matter.
  if (table.rank() != 2 || table.shape[1] != vine.variables())
    checked_left_columns("cdf", VineAccess::model(vine), table);
  expect_real("cdf", table);
  result = {{table.shape[0]}, DType::float64};
}

void CdfPlan::run(const copula::Vine& vine, const Array& table, const copula::CdfOptions& options,
                  const Array& output) const {
  const int64_t rows = table.shape()[0];
  const int64_t width = table.shape()[1];
  copula::SampleOptions sample_options = sampling_for(options);
  const Device device =
      wide_device(options.device, table.device(), cdf_work(VineAccess::model(vine), options.samples, rows));
  sample_options.device = device;
  const Array samples = Array::empty(sampling.result.shape, DType::float64, memory_of(device));
  sampling.run(vine, sample_options, samples);
  const Array sample_columns = columns_of(samples);
  const Array source = real_numbers(table);
  const Column columns[] = {input_column(source, 0, width), output_column(output)};
  const auto count_chunk = [&](const Chunk& chunk) {
    run_inner(shares_below,
              {sample_columns,
               Array::wrap(chunk.columns[0], {chunk.count, width}, DType::float64, memory_of(device))},
              {Array::wrap(chunk.columns[1], {chunk.count}, DType::float64, memory_of(device))});
  };
  run_pipeline(device, rows, columns, count_chunk, ceil_div(tuning::kTermsPerLaunch, options.samples));
}

}  // namespace detail

Array copula::Vine::cdf(const Array& u, const CdfOptions& options) const {
  const detail::CdfPlan plan(*this, detail::spec_of(u), options);
  detail::Output output("cdf", options.out, plan.result, u.device());
  output.expect_in_place_or_apart(u);
  plan.run(*this, u, options, output.target());
  return std::move(output).finish();
}

}  // namespace isokern
