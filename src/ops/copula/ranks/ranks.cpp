#include "isokern/copula/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/copula/vine.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/math.hpp"
#include "ops/copula/kernels/batch.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/plans.hpp"
#include "ops/copula/ranks/kernels.hpp"
#include "ops/copula/work.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/lines.hpp"

namespace isokern {
namespace detail {
namespace {

/// A kernel reaches every column with 32 bits.
void expect_within_launch(const Device& device, const Array& columns) {
  const int64_t most = launch_numbers(device);
  if (columns.size() <= most) return;
  throw Unsupported(fmt::format("{} can rank {} numbers at once, not {}; use fewer columns", device.name(),
                                most, columns.size()));
}

/// Whether float64 holds each of some 64-bit integers on the host.
bool fit_float64(const Array& integers) {
  constexpr uint64_t kLimit = uint64_t{1} << 53;
  const uint64_t shift = integers.dtype() == DType::int64 ? kLimit : 0;
  const std::span words(static_cast<const uint64_t*>(integers.raw_data()), integers.size());
  return std::ranges::all_of(words, [&](uint64_t word) { return word + shift <= kLimit + shift; });
}

/// As columns_of, but integers that float64 might round give way to numbers in the same order.
Array comparable_columns(const Array& table, const Device& device) {
  if (table.size() == 0 || (table.dtype() != DType::int64 && table.dtype() != DType::uint64))
    return columns_of(table);
  const Array integers = column_view(table).contiguous();
  // To look at those on a GPU would be to wait for it.
  if (!integers.device().is_gpu() && fit_float64(integers)) return real_numbers(integers);
  if (device.is_gpu()) expect_within_launch(device, integers.slice(0, 1));
  return kernels_for<RankKernels>(device).ordinals(device, integers.to(memory_of(device)));
}

/// Of a line of numbers, and for each of them a count: that count's share of those that are not NaN.
TracedList shares_of_numbers(std::span<const Traced> given) {
  const Traced is_missing = isokern::isnan(given[0]);
  const Traced numbers = sum((!is_missing).astype(DType::int64));
  return {where(is_missing, double{NAN}, given[1].astype(DType::float64) / numbers.astype(DType::float64))};
}

/// Writes the empirical F(x) and F(x-) of one line.
void write_intervals(const Device& device, const Array& line, const Array& values, const Array& left_limits) {
  const Array sorted = order::sorted_lines(device, line);
  const Array counts = Array::empty(line.shape(), DType::int64, line.device());
  for (const auto& [side, shares] : {std::pair(Side::right, values), std::pair(Side::left, left_limits)}) {
    order::search_lines(sorted, line, side, counts);
    run_inner(shares_of_numbers, {line, counts}, {shares});
  }
}

double tau_b(const PairCounts& counts, int64_t rows) {
  const int64_t pairs = rows * (rows - 1) / 2;
  const int64_t untied_x = pairs - counts.tied_in_x;
  const int64_t untied_y = pairs - counts.tied_in_y;
  if (counts.has_nan || untied_x == 0 || untied_y == 0) return NAN;
  const int64_t surplus = untied_x - counts.tied_in_y + counts.tied_in_both - 2 * counts.discordant;
  // The product is past 64-bit integers from 77,937 rows on.
  const double scale = std::sqrt(static_cast<double>(untied_x) * static_cast<double>(untied_y));
  return std::clamp(static_cast<double>(surplus) / scale, -1.0, 1.0);
}

}  // namespace

std::vector<double> taus_of(const Device& device, const Array& columns, std::span<const ColumnPair> pairs) {
  std::vector<double> taus(pairs.size(), NAN);
  if (columns.size() == 0) return taus;
  if (device.is_gpu()) expect_within_launch(device, columns);
  const auto counts = kernels_for<RankKernels>(device).count(device, columns.to(memory_of(device)), pairs);
  with_standard_floats([&] {
    std::ranges::transform(counts, taus.begin(),
                           [&](const PairCounts& each) { return tau_b(each, columns.shape()[1]); });
  });
  return taus;
}

PseudoObsPlan::PseudoObsPlan(const ArraySpec& table, const copula::PseudoObsOptions& options)
    : width(checked_width("pseudo_obs", table)), result{table.shape, DType::float64} {
  if (!options.var_types.empty() && std::ssize(options.var_types) != width)
    throw InvalidArgument(
        fmt::format("pseudo_obs: {} columns cannot have {} var_types", width, options.var_types.size()));
  const int64_t discrete = std::ranges::count(options.var_types, copula::VarType::discrete);
  if (discrete > 0) result.shape = {table.shape[0], width + discrete};
}

void PseudoObsPlan::run(const Array& table, const copula::PseudoObsOptions& options,
                        const Array& output) const {
  const Device device =
      wide_device(options.device, table.device(), rank_work(table.shape()[0], width, width, table.size()));
  if (table.size() == 0) return;
  Array columns = comparable_columns(table, device);
  if (device.is_gpu()) expect_within_launch(device, columns.slice(0, 1));
  columns = columns.to(memory_of(device));
  Array ranks = kernels_for<RankKernels>(device).pseudo_obs(device, columns, options.ties);
  if (output.size() > table.size()) {
    const Array all = Array::empty({result.shape[1], result.shape[0]}, DType::float64, ranks.device());
    copy(all.slice(0, width), std::exchange(ranks, all));
    for (int64_t k = 0, left = width; k < width; ++k) {
      if (options.var_types[k] != copula::VarType::discrete) continue;
      write_intervals(device, columns.slice(k, k + 1), all.slice(k, k + 1), all.slice(left, left + 1));
      ++left;
    }
  }
  copy(output, result.rank() == 1 ? ranks.reshape(result.shape) : ranks.moveaxis(0, 1));
}

KendallTauPlan::KendallTauPlan(const ArraySpec& x, const ArraySpec& y) {
  expect_two_vectors("kendall_tau", x, y);
}

void KendallTauPlan::run(const Array& x, const Array& y, const copula::RankOptions& options,
                         const Array& output) const {
  const Device device = wide_device(options.device, x.device(), rank_work(x.size(), 2, 3, 0));
  const Array columns = joined_columns(comparable_columns(x, device), comparable_columns(y, device), device);
  const ColumnPair both{0, 1};
  copy(output, Array::from(taus_of(device, columns, {&both, 1})).reshape(result.shape));
}

KendallTauMatrixPlan::KendallTauMatrixPlan(const ArraySpec& table)
    : width(checked_width("kendall_tau_matrix", table)), result{{width, width}, DType::float64} {
  if (width > copula::Vine::kMaxVariables) {
    throw InvalidArgument(
        fmt::format("kendall_tau_matrix: {} columns are past the limit of {}; rows are observations", width,
                    copula::Vine::kMaxVariables));
  }
}

void KendallTauMatrixPlan::run(const Array& table, const copula::RankOptions& options,
                               const Array& output) const {
  const Device device = wide_device(options.device, table.device(),
                                    rank_work(table.shape()[0], width, width * (width + 1) / 2, 0));
  std::vector<ColumnPair> pairs;
  for (uint32_t x = 0; x < width; ++x) {
    for (uint32_t y = x; y < width; ++y) pairs.emplace_back(x, y);
  }
  const std::vector<double> taus = taus_of(device, comparable_columns(table, device), pairs);
  const Array matrix = Array::empty(result.shape, result.dtype);
  double* cells = matrix.data<double>();
  for (size_t k = 0; k < pairs.size(); ++k) {
    const auto [x, y] = pairs[k];
    cells[x * width + y] = cells[y * width + x] = taus[k];
  }
  copy(output, matrix);
}

}  // namespace detail

namespace copula {

using namespace detail;

Ties parse_ties(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"average", "first"};
  return parse_choice<Ties>("ties", name, kNames);
}

Array pseudo_obs(const Array& table, const PseudoObsOptions& options) {
  const PseudoObsPlan plan(spec_of(table), options);
  Output output("pseudo_obs", options.out, plan.result, table.device());
  plan.run(table, options, output.target());
  return std::move(output).finish();
}

Array kendall_tau(const Array& x, const Array& y, const RankOptions& options) {
  const KendallTauPlan plan(spec_of(x), spec_of(y));
  Output output("kendall_tau", options.out, plan.result, x.device());
  plan.run(x, y, options, output.target());
  return std::move(output).finish();
}

Array kendall_tau_matrix(const Array& table, const RankOptions& options) {
  const KendallTauMatrixPlan plan(spec_of(table));
  Output output("kendall_tau_matrix", options.out, plan.result, table.device());
  plan.run(table, options, output.target());
  return std::move(output).finish();
}

}  // namespace copula
}  // namespace isokern
