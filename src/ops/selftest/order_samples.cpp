#include "ops/selftest/order_samples.hpp"

#include <array>

#include "isokern/sorting.hpp"

namespace isokern::detail {
namespace {

/// Several tiles of every back end, and ragged.
Array awkward_floats() {
  constexpr std::array<uint32_t, 6> kSpecial = {0,           0x8000'0000, 0x7F80'0000,
                                                0xFF80'0000, 0x7FC0'0000, 0xFFC0'0001};
  Array floats = Array::empty({70'021}, DType::float32);
  auto* words = static_cast<uint32_t*>(floats.raw_data());
  for (int64_t i = 0; i < floats.size(); ++i) {
    const uint64_t draw = random_bits(1, i) % 20'000;
    words[i] = draw < 600 ? kSpecial.at(draw % kSpecial.size()) : static_cast<uint32_t>(random_bits(2, draw));
  }
  return floats;
}

}  // namespace

std::vector<Sample> order_samples() {
  const Array line = awkward_floats();
  const Array columns = line.reshape({1429, 49});
  return {
      {"sort", [=](On on) { return sort(line, {.device = on}); }},
      {"sort short lines", [=](On on) { return sort(columns, {.device = on}); }},
      {"argsort descending", [=](On on) { return argsort(line, {.descending = true, .device = on}); }},
      {"argsort axis", [=](On on) { return argsort(columns, {.axis = 0, .device = on}); }},
      {"argsort int64",
       [=](On on) { return argsort(random_array({9001}, DType::int64, 3), {.device = on}); }},
      {"topk", [=](On on) { return topk(line, 50, {.largest = false, .device = on}).indices; }},
      {"searchsorted",
       [=](On on) { return searchsorted(sort(line, {.device = on}), columns, {.device = on}); }},
      {"compress", [=](On on) { return compress(random_flags(line.shape(), 3, 4), line, {.device = on}); }},
      {"nonzero", [=](On on) { return nonzero(line, {.device = on})[0]; }},
      {"unique", [=](On on) { return unique(line, {.device = on}).values; }},
  };
}

std::vector<Sample> quantile_samples(DType real) {
  const Array lines = random_array({30, 1001}, real, 5);
  const Array shares = random_probabilities({9}, real, 6);
  return {{"quantile", [=](On on) { return quantile(lines, shares, {.axis = 1, .device = on}); }}};
}

}  // namespace isokern::detail
