#include "ops/selftest/statistic_samples.hpp"

#include "isokern/statistics.hpp"

namespace isokern::detail {

std::vector<Sample> statistic_samples(DType real) {
  const Array rows = random_array({37, 1001}, real, 21);
  return {{"stddev", [=](On on) { return stddev(rows, {.axis = 1, .ddof = 1, .device = on}); }},
          {"scan prod", [=](On on) { return scan(rows.slice(0, 30, 1), {.op = Op::prod, .device = on}); }},
          {"softmax", [=](On on) { return softmax(rows, {.axis = 1, .device = on}); }},
          {"logsumexp", [=](On on) { return logsumexp(rows, {.axis = 0, .device = on}); }}};
}

}  // namespace isokern::detail
