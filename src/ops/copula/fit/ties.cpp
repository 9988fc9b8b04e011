#include "ops/copula/fit/ties.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "ops/copula/families/host_math.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/tasks.hpp"
#include "ops/copula/tuning.hpp"

// The draws decide the bits of fits, and so never change.
namespace isokern::detail {
namespace {

double share_of_pairs(std::span<const int64_t> group_sizes, int64_t rows) {
  int64_t pairs = 0;
  for (const int64_t size : group_sizes) pairs += size * (size - 1);
  return static_cast<double>(pairs) / static_cast<double>(rows * (rows - 1));
}

/// Ties weigh more at an end of the column, where they cut off a tail. `numbers` counts what is not NaN.
bool has_heavy_end(std::span<const double> values, int64_t numbers) {
  double least = 1;
  double most = 0;
  // Half of the comparisons of std::minmax would be mispredicted.
  for (const double value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const int64_t rows = std::max(std::ranges::count(values, least), std::ranges::count(values, most));
  return rows >= tuning::kLeastHeavyRows &&
         static_cast<double>(rows) >= tuning::kHeavyShare * static_cast<double>(numbers);
}

/// Equal numbers share a bucket, so this spares most columns the sort.
bool may_have_heavy_share(std::span<const double> values, int64_t numbers) {
  std::array<int64_t, 1024> buckets{};
  for (const double value : values)
    buckets[bit_cast<uint64_t>(value + 0.0) * 0x9E37'79B9'7F4A'7C15 >> 54] +=
        static_cast<int>(!std::isnan(value));
  return share_of_pairs(buckets, numbers) >= tuning::kHeavyShare;
}

/// The rows in the order of their numbers, and the sizes of the runs of equal ones.
std::pair<std::vector<int64_t>, std::vector<int64_t>> runs_in(std::span<const double> values,
                                                              int64_t numbers) {
  std::vector<int64_t> order = rows_in_order(values);
  std::vector<int64_t> sizes = {1};
  for_each_polled(1, numbers, [&](int64_t i) {
    if (values[order[i]] != values[order[i - 1]]) sizes.push_back(0);
    ++sizes.back();
  });
  return {std::move(order), std::move(sizes)};
}

}  // namespace

JitteredTies::JitteredTies(const Array& columns, const std::vector<bool>& is_discrete)
    : table_(Array::empty({0, columns.shape()[0]}, DType::float64)) {
  const int64_t length = columns.shape()[1];
  for (uint32_t index = 0; index < columns.shape()[0]; ++index) {
    InterruptScope::poll();
    if (is_discrete[index]) continue;
    const std::span<const double> values(columns.data<double>() + index * length, length);
    const int64_t rows = std::ranges::count_if(values, [](double value) { return !std::isnan(value); });
    const bool is_cut_off = has_heavy_end(values, rows);
    if (!is_cut_off && !may_have_heavy_share(values, rows)) continue;
    const auto [order, sizes] = runs_in(values, rows);
    const double share = share_of_pairs(sizes, rows);
    if ((!is_cut_off && share < tuning::kHeavyShare) || sizes.size() == 1) continue;
    greatest_share_ = std::max(greatest_share_, share);
    TiedColumn& column = tied_columns_.emplace_back(TiedColumn{index, {}});
    for (int64_t first = 0; const int64_t size : sizes) {
      const double low = first == 0 ? 0 : (first + 0.5) / (rows + 1.0);
      const double high = first + size == rows ? 1 : (first + size + 0.5) / (rows + 1.0);
      for (int64_t i = first; size > 1 && i < first + size; ++i)
        column.cells.push_back({static_cast<uint32_t>(order[i]), low, high});
      first += size;
    }
  }
  if (empty()) return;
  InterruptScope::poll();
  table_ = Array::empty({length, columns.shape()[0]}, DType::float64);
  copy(table_, columns.moveaxis(0, 1));
  for (const TiedColumn& column : tied_columns_) {
    for_each_polled(0, std::ssize(column.cells), [&](int64_t k) {
      latent_of(column, column.cells[k]) = draw(column, column.cells[k]).first;
    });
  }
}

std::vector<bool> JitteredTies::flags() const {
  std::vector<bool> flags(table_.shape()[1]);
  for (const TiedColumn& column : tied_columns_) flags[column.index] = true;
  return flags;
}

std::array<Array, 2> JitteredTies::bounds(const Array& columns) const {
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

double& JitteredTies::latent_of(const TiedColumn& column, const Cell& cell) const {
  return table_.data<double>()[cell.row * table_.shape()[1] + column.index];
}

std::pair<double, double> JitteredTies::draw(const TiedColumn& column, const Cell& cell) const {
  // The last word sets these counters apart from those of samples, which a table may be made of.
  const dialect::Quad bits = dialect::philox({cell.row, column.index, steps_, 1}, 0, 0);
  const auto uniform = [](uint32_t word) { return (word + 0.5) * 0x1p-32; };
  return {cell.low + (cell.high - cell.low) * uniform(bits.x), uniform(bits.y)};
}

void JitteredTies::move_towards(FunctionRef<void(const Array&, const Array&)> log_pdf) {
  ++steps_;
  const Array current = Array::empty({table_.shape()[0]}, DType::float64);
  const Array proposed = Array::empty(current.shape(), DType::float64);
  double* log_pdfs = current.data<double>();
  const double* new_log_pdfs = proposed.data<double>();
  std::vector<double> old_values(current.size());
  std::vector<double> chances(current.size());
  log_pdf(table_, current);
  for (const TiedColumn& column : tied_columns_) {
    InterruptScope::poll();
    for (const Cell& cell : column.cells) {
      const auto [value, chance] = draw(column, cell);
      old_values[cell.row] = std::exchange(latent_of(column, cell), value);
      chances[cell.row] = chance;
    }
    log_pdf(table_, proposed);
    for (const Cell& cell : column.cells) {
      const double gain = new_log_pdfs[cell.row] - log_pdfs[cell.row];
      if (gain >= 0 || gain > HostMath().natural_log(chances[cell.row])) {
        log_pdfs[cell.row] = new_log_pdfs[cell.row];
      } else {
        latent_of(column, cell) = old_values[cell.row];
      }
    }
  }
}

}  // namespace isokern::detail
