#include "ops/copula/work.hpp"

#include <array>
#include <bit>

#include "ops/copula/families/families.hpp"

namespace isokern::detail {
namespace {

// Nanoseconds on one core, in float64.
struct FamilyCost {
  double forward;
  double inverse;
};
// In the order of copula::Family.
constexpr std::array<FamilyCost, kFamilyCount> kFamilyCosts = {
    {{5, 4}, {12, 13}, {29, 33}, {13, 16}, {17, 32}, {7, 16}, {16, 57}}};
constexpr double kFloat32Share = 0.4;
// An edge of a vine gives its h-functions too, which share most of the density's terms.
constexpr double kEdgeShare = 1.4;
// The least that the CPU gives a thread.
constexpr int64_t kPairsPerThread = 4096;
constexpr double kVineNsPerThread = 300'000;
// One thread of a GPU takes a row through all edges, and needs a wait's time for this much of a core's.
constexpr double kRowNsPerWait = 300;
// For each number and each halving of its column.
constexpr double kSortNs = 3;
constexpr int64_t kRankWaits = 2;
constexpr int64_t kTauWaits = 6;
// For each row of an edge, with all families as candidates. The host waits for every likelihood that it
// tries.
constexpr double kFitNs = 2500;
constexpr int64_t kFitWaits = 200;

constexpr int64_t kNumberBytes = sizeof(double);

const FamilyCost& cost_of(copula::Family family) { return kFamilyCosts.at(static_cast<size_t>(family)); }

}  // namespace

Work pair_work(copula::Family family, bool inverts, int64_t count, DType dtype, int outputs) {
  const double each = inverts ? cost_of(family).inverse : cost_of(family).forward;
  return {.bytes = count * (2 + outputs) * itemsize(dtype),
          .core_ns = static_cast<double>(count) * each * (dtype == DType::float32 ? kFloat32Share : 1),
          .most_threads = count / kPairsPerThread};
}

Work vine_work(const VineModel& model, bool inverts, int64_t rows, int64_t columns) {
  double row_ns = 0;
  for (const auto& tree : model.trees) {
    for (const VineModel::Cell& cell : tree) {
      if (cell.pair.family() == copula::Family::indep) continue;
      const auto [forward, inverse] = cost_of(cell.pair.family());
      row_ns += inverts ? forward + inverse : kEdgeShare * forward;
    }
  }
  const double core_ns = static_cast<double>(rows) * row_ns;
  return {.bytes = rows * columns * kNumberBytes,
          .core_ns = core_ns,
          .waits = 1 + static_cast<int64_t>(row_ns / kRowNsPerWait),
          .most_threads = static_cast<int64_t>(core_ns / kVineNsPerThread)};
}

Work rank_work(int64_t rows, int64_t columns, int64_t sorts, int64_t other_numbers) {
  const int64_t table_bytes = rows * columns * kNumberBytes;
  const auto halvings = static_cast<double>(std::bit_width<uint64_t>(rows));
  return {table_bytes + other_numbers * kNumberBytes,
          static_cast<double>(rows) * static_cast<double>(sorts) * halvings * kSortNs, table_bytes,
          sorts > columns ? kTauWaits : kRankWaits, sorts};
}

Work fit_work(int64_t rows, int64_t columns, int64_t trees) {
  const int64_t edges = trees * columns - trees * (trees + 1) / 2;
  const int64_t table_bytes = rows * columns * kNumberBytes;
  return {table_bytes, static_cast<double>(rows) * static_cast<double>(edges) * kFitNs, table_bytes,
          edges * kFitWaits};
}

}  // namespace isokern::detail
