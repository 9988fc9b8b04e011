#include "ops/copula/work.hpp"

#include <algorithm>
#include <bit>

#include "ops/copula/families/constants.hpp"
#include "ops/copula/families/families.hpp"
#include "ops/copula/tuning.hpp"

namespace isokern::detail {
namespace {

static_assert(tuning::kFamilyCosts.size() == kFamilyCount);

constexpr int64_t kNumberBytes = sizeof(double);

const tuning::FamilyCost& cost_of(copula::Family family) {
  return tuning::kFamilyCosts.at(static_cast<size_t>(family));
}

}  // namespace

Work pair_work(copula::Family family, bool inverts, int64_t count, DType dtype, int outputs) {
  const double each = inverts ? cost_of(family).inverse : cost_of(family).forward;
  return {
      .bytes = count * (2 + outputs) * itemsize(dtype),
      .core_ns = static_cast<double>(count) * each * (dtype == DType::float32 ? tuning::kFloat32Share : 1),
      .most_threads = count / tuning::kPairsPerThread};
}

Work vine_work(const VineModel& model, bool inverts, int64_t rows, int64_t columns) {
  double row_ns = 0;
  for (const auto& tree : model.trees) {
    for (const VineModel::Cell& cell : tree) {
      if (cell.pair.family() == copula::Family::indep) continue;
      const auto [forward, inverse] = cost_of(cell.pair.family());
      row_ns += inverts ? forward + inverse : tuning::kEdgeShare * forward;
    }
  }
  const double core_ns = static_cast<double>(rows) * row_ns;
  return {.bytes = rows * columns * kNumberBytes,
          .core_ns = core_ns,
          .waits = 1 + static_cast<int64_t>(row_ns / tuning::kRowNsPerWait),
          .most_threads = static_cast<int64_t>(core_ns / tuning::kVineNsPerThread)};
}

Work rank_work(int64_t rows, int64_t columns, int64_t sorts, int64_t other_numbers) {
  const int64_t table_bytes = rows * columns * kNumberBytes;
  const auto halvings = static_cast<double>(std::bit_width<uint64_t>(rows));
  return {table_bytes + other_numbers * kNumberBytes,
          static_cast<double>(rows) * static_cast<double>(sorts) * halvings * tuning::kSortNs, table_bytes,
          sorts > columns ? tuning::kTauWaits : tuning::kRankWaits, sorts};
}

Work cdf_work(const VineModel& model, int64_t samples, int64_t rows) {
  Work work = vine_work(model, /*inverts=*/true, samples, 0);
  work.bytes = rows * (model.variables() + 1) * kNumberBytes;
  work.core_ns +=
      static_cast<double>(rows) * static_cast<double>(samples) * model.variables() * tuning::kComparisonNs;
  work.most_threads = static_cast<int64_t>(work.core_ns / tuning::kVineNsPerThread);
  return work;
}

Work fit_work(int64_t rows, int64_t columns, int64_t trees, std::span<const copula::Family> families) {
  const int64_t edges = trees * columns - trees * (trees + 1) / 2;
  const int64_t table_bytes = rows * columns * kNumberBytes;
  const int64_t extended =
      families.empty()
          ? TAWN_FAMILY - JOE_FAMILY
          : std::ranges::count_if(families, [](copula::Family each) { return each > copula::Family::joe; });
  const double row_ns = tuning::kBasicFitNs + static_cast<double>(extended) * tuning::kExtendedFitNs;
  return {table_bytes, static_cast<double>(rows) * static_cast<double>(edges) * row_ns, table_bytes,
          trees * tuning::kFitWaits};
}

}  // namespace isokern::detail
