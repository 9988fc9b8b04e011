#include "ops/copula/fit/ties.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "isokern/detail/threads.hpp"
#include "ops/copula/families/host_math.hpp"

// The bounds and the draws decide the bits of fits, and so never change.
namespace isokern::detail {
namespace {

// Lighter ties hardly move a fit. Of all pairs of rows, this is one number in 18% of the rows, or 31 even
// levels.
constexpr double kHeavyShare = 1.0 / 32;

double share_of_pairs(std::span<const int64_t> group_sizes, int64_t rows) {
  int64_t pairs = 0;
  for (const int64_t size : group_sizes) pairs += size * (size - 1);
  return static_cast<double>(pairs) / static_cast<double>(rows * (rows - 1));
}

/// Ties weigh more at an end of the column, where they cut off a tail.
bool has_heavy_end(std::span<const double> values) {
  constexpr int64_t kLeastRows = 8;
  double least = values[0];
  double most = values[0];
  // Half of the comparisons of std::minmax would be mispredicted.
  for (const double value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const int64_t rows = std::max(std::ranges::count(values, least), std::ranges::count(values, most));
  return rows >= kLeastRows && static_cast<double>(rows) >= kHeavyShare * static_cast<double>(values.size());
}

/// Equal numbers share a bucket, so this spares most columns the sort.
bool may_have_heavy_share(std::span<const double> values) {
  std::array<int64_t, 1024> buckets{};
  for (const double value : values) ++buckets[bit_cast<uint64_t>(value + 0.0) * 0x9E37'79B9'7F4A'7C15 >> 54];
  return share_of_pairs(buckets, std::ssize(values)) >= kHeavyShare;
}

/// The rows in the order of their numbers, and the sizes of the runs of equal ones.
std::pair<std::vector<uint32_t>, std::vector<int64_t>> runs_in(std::span<const double> values) {
  std::vector<uint32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t row) { return values[row]; });
  std::vector<int64_t> sizes = {1};
  for (size_t i = 1; i < order.size(); ++i) {
    if (values[order[i]] != values[order[i - 1]]) sizes.push_back(0);
    ++sizes.back();
  }
  return {std::move(order), std::move(sizes)};
}

}  // namespace

SpreadTies::SpreadTies(const Array& columns) : table_(Array::empty({0, columns.shape()[0]}, DType::float64)) {
  const int64_t rows = columns.shape()[1];
  for (uint32_t index = 0; index < columns.shape()[0]; ++index) {
    InterruptScope::poll();
    const std::span<const double> values(columns.data<double>() + index * rows, rows);
    const bool is_cut_off = has_heavy_end(values);
    if (!is_cut_off && !may_have_heavy_share(values)) continue;
    const auto [order, sizes] = runs_in(values);
    const double share = share_of_pairs(sizes, rows);
    if ((!is_cut_off && share < kHeavyShare) || sizes.size() == 1) continue;
    greatest_share_ = std::max(greatest_share_, share);
    TiedColumn& column = tied_columns_.emplace_back(TiedColumn{index, {}});
    for (int64_t first = 0; const int64_t size : sizes) {
      const double low = first == 0 ? 0 : (first + 0.5) / (rows + 1.0);
      const double high = first + size == rows ? 1 : (first + size + 0.5) / (rows + 1.0);
      for (int64_t i = first; size > 1 && i < first + size; ++i)
        column.cells.push_back({order[i], low, high});
      first += size;
    }
  }
  if (empty()) return;
  table_ = Array::empty({rows, columns.shape()[0]}, DType::float64);
  copy(table_, columns.moveaxis(0, 1));
  for (const TiedColumn& column : tied_columns_) {
    for (const Cell& cell : column.cells) place_of(column, cell) = draw(column, cell).first;
  }
}

std::vector<bool> SpreadTies::flags() const {
  std::vector<bool> flags(table_.shape()[1]);
  for (const TiedColumn& column : tied_columns_) flags[column.index] = true;
  return flags;
}

std::array<Array, 2> SpreadTies::bounds(const Array& columns) const {
  const auto with_ends = [&](double Cell::* end) {
    Array ends = Array::empty(columns.shape(), DType::float64);
    copy(ends, columns.to(Device()));
    for (const TiedColumn& column : tied_columns_) {
      double* values = ends.data<double>() + column.index * columns.shape()[1];
      for (const Cell& cell : column.cells) values[cell.row] = cell.*end;
    }
    return ends.to(columns.device());
  };
  return {with_ends(&Cell::low), with_ends(&Cell::high)};
}

double& SpreadTies::place_of(const TiedColumn& column, const Cell& cell) const {
  return table_.data<double>()[cell.row * table_.shape()[1] + column.index];
}

std::pair<double, double> SpreadTies::draw(const TiedColumn& column, const Cell& cell) const {
  // The last word sets these counters apart from those of samples, which a table may be made of.
  const dialect::Quad bits = dialect::philox({cell.row, column.index, steps_, 1}, 0, 0);
  const auto uniform = [](uint32_t word) { return (word + 0.5) * 0x1p-32; };
  return {cell.low + (cell.high - cell.low) * uniform(bits.x), uniform(bits.y)};
}

void SpreadTies::move_towards(FunctionRef<void(const Array&, const Array&)> log_pdf) {
  ++steps_;
  const Array current = Array::empty({table_.shape()[0]}, DType::float64);
  const Array proposed = Array::empty(current.shape(), DType::float64);
  double* heights = current.data<double>();
  const double* new_heights = proposed.data<double>();
  std::vector<double> old_places(current.size());
  std::vector<double> chances(current.size());
  log_pdf(table_, current);
  for (const TiedColumn& column : tied_columns_) {
    InterruptScope::poll();
    for (const Cell& cell : column.cells) {
      const auto [place, chance] = draw(column, cell);
      old_places[cell.row] = std::exchange(place_of(column, cell), place);
      chances[cell.row] = chance;
    }
    log_pdf(table_, proposed);
    for (const Cell& cell : column.cells) {
      const double gain = new_heights[cell.row] - heights[cell.row];
      if (gain >= 0 || gain > HostMath().natural_log(chances[cell.row])) {
        heights[cell.row] = new_heights[cell.row];
      } else {
        place_of(column, cell) = old_places[cell.row];
      }
    }
  }
}

}  // namespace isokern::detail
