#include "ops/selftest/fused_samples.hpp"

#include "isokern/math.hpp"
#include "isokern/random.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kDraws = 3001;
constexpr int64_t kFirstDrawn = 0xFFFFFF01;

random::Options draw_options(On on, DType dtype) {
  return {.seed = 0xFEDCBA9876543210, .start = kFirstDrawn, .dtype = dtype, .device = on};
}

Traced hashed_walk(const Traced& word, const Traced& table) {
  const auto turn = [&](const Traced& i, const Traced& state) {
    const Traced entry = table[(state >> 7) % table.size()];
    return (state * 31 + entry) ^ (state << (i & 63)) ^ random::bits_at(3, word + i);
  };
  return fori_loop(0, word & 7, turn, word);
}

/// A function of each header, for p between 0 and 1.
Traced many_functions(const Traced& p) {
  const Traced x = p * 6 - 3;
  return isokern::exp(x) + isokern::log(p) + isokern::sin(x * 9) + isokern::atan(x) + isokern::tanh(x) +
         isokern::pow(p, x / 8) + isokern::ndtr(x) + isokern::ndtri(p) + isokern::lgamma(x + 3);
}

Traced rows_of_formula(const Traced& x, const Traced& weights) {
  return sum(isokern::sqrt(x * x + 1) / (weights + 2), {.axis = 1});
}

}  // namespace

std::vector<Sample> fused_integer_samples() {
  const Array words = random_array({kDraws}, DType::int64, 21);
  const Array table = random_array({101}, DType::int16, 22);
  return {
      {"fused integers", [=](On on) { return fuse(hashed_walk).with({.device = on})(words, table); }},
      {"random integers",
       [](On on) { return random::integers({kDraws}, -5, INT64_MAX, draw_options(on, DType::int64)); }},
      {"random permutation",
       [](On on) { return random::permutation(kFirstDrawn + kDraws, draw_options(on, DType::int64)); }},
  };
}

std::vector<Sample> fused_samples(DType real) {
  const Array p = random_probabilities({kDraws}, real, 23);
  const Array x = random_array({17, kDraws}, real, 24);
  // WebGPU's results are compared on the host.
  const auto on_host = [](const Array& drawn) { return drawn.to(Device()); };
  return {
      {"fused sums", [=](On on) { return fuse(rows_of_formula).with({.device = on})(x, p); }},
      {"mathematics", [=](On on) { return fuse(many_functions).with({.device = on})(p); }},
      {"random uniform", [=](On on) { return on_host(random::uniform({kDraws}, draw_options(on, real))); }},
      {"random normal", [=](On on) { return on_host(random::normal({kDraws}, draw_options(on, real))); }},
      {"random sobol", [=](On on) { return on_host(random::sobol({200, 40}, draw_options(on, real))); }},
  };
}

}  // namespace isokern::detail
