#include "ops/copula/fit/sample.hpp"

#include "ops/copula/tasks.hpp"

namespace isokern::detail {

CompleteRows::CompleteRows(const PairSample& sample)
    : values{sample.first.to_vector<double>(), sample.second.to_vector<double>()},
      weights(sample.weights.begin(), sample.weights.end()) {
  if (sample.left_limits)
    left_limits = {(*sample.left_limits)[0].to_vector<double>(),
                   (*sample.left_limits)[1].to_vector<double>()};
  std::vector<std::vector<double>*> columns = {values.data(), &values[1]};
  if (sample.left_limits) columns.insert(columns.end(), {left_limits.data(), &left_limits[1]});
  if (!weights.empty()) columns.push_back(&weights);
  int64_t kept = 0;
  for_each_polled(0, sample.rows(), [&](int64_t row) {
    if (std::ranges::any_of(columns, [&](const auto* column) { return std::isnan((*column)[row]); })) return;
    for (std::vector<double>* column : columns) (*column)[kept] = (*column)[row];
    ++kept;
  });
  for (std::vector<double>* column : columns) column->resize(kept);
  double total = 0;
  for (const double each : weights) total += each;
  for (double& each : weights) each = each / total * static_cast<double>(kept);
}

}  // namespace isokern::detail
