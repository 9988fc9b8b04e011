#include <fmt/format.h>

#include "bench/suite.hpp"
#include "isokern/copula/vine.hpp"
#include "isokern/random.hpp"

// As for signals, the peers of these rows are in bench/python.
namespace isokern::bench {
namespace {

Case gaussian(int bits, DType dtype) {
  return {fmt::format("gaussian pair {} 2^{}", dtype_name(dtype), bits), [=](const Device& device) {
            const int64_t count = int64_t{1} << bits;
            const auto run = [=](const Array& both, const Array& output, const Device& on) {
              const auto third = [&](int k) { return output.slice(k * count, (k + 1) * count); };
              copula::gaussian_pair(both.slice(0, count), both.slice(count, 2 * count), 0.7,
                                    {.device = on, .out = {{third(0), third(1), third(2)}}});
            };
            const Array host = random::uniform({2 * count}, {.dtype = dtype, .device = Device()});
            const Array expected = Array::empty({3 * count}, dtype);
            run(host, expected, Device("serial"));
            const Array input = host.to(device);
            const Array output = Array::empty({3 * count}, dtype, device);
            Workload work{input.size_bytes() + output.size_bytes(), output, expected,
                          [=] { run(input, output, device); }};
            if (device.kind() == DeviceKind::webgpu) work.own_tolerance = 1e-5;
            return work;
          }};
}

/// A D-vine that takes the families in turn, with weaker dependence in each tree.
copula::Vine mixed_vine(int variables) {
  using copula::Family;
  using copula::Pair;
  const std::vector<Pair> pairs = {Pair(Family::student, {0.6, 4.5}), Pair(Family::clayton, {2.5}, 90),
                                   Pair(Family::gumbel, {1.7}, 180),  Pair(Family::frank, {-6}),
                                   Pair(Family::joe, {2.2}, 270),     Pair(Family::gaussian, {-0.3})};
  std::vector<copula::Edge> edges;
  for (int gap = 1; gap < variables; ++gap) {
    for (int first = 0; first + gap < variables; ++first) {
      const Pair& model = pairs[edges.size() % pairs.size()];
      const auto nu = model.family() == Family::student ? std::optional(model.parameters()[1]) : std::nullopt;
      copula::Edge& edge = edges.emplace_back(copula::Edge{first, first + gap});
      edge.pair = Pair::from_tau(model.family(), model.tau() / gap, model.rotation(), nu);
      for (int between = first + 1; between < edge.second; ++between) edge.given.push_back(between);
    }
  }
  return {variables, edges};
}

Case vine(int bits, bool samples) {
  return {fmt::format("vine {} 2^{}, 10 variables", samples ? "sample" : "log_pdf", bits),
          [=](const Device& device) {
            const copula::Vine model = mixed_vine(10);
            const int64_t rows = int64_t{1} << bits;
            const Array drawn = model.sample(rows, {.device = Device()});
            const Array expected = samples ? drawn : model.log_pdf(drawn, {.device = Device()});
            const Array input = drawn.to(device);
            const Array output = Array::empty(expected.shape(), DType::float64, device);
            return Workload{output.size_bytes() + (samples ? 0 : input.size_bytes()), output, expected, [=] {
                              samples ? model.sample(rows, {.device = device, .out = output})
                                      : model.log_pdf(input, {.device = device, .out = output});
                            }};
          }};
}

}  // namespace

std::vector<Case> copula_cases(const Device& device) {
  const int bits = is_real_gpu(device) ? 26 : 20;
  std::vector<Case> cases = {gaussian(bits, DType::float32)};
  if (!is_available(device.name(), DType::float64)) return cases;
  const int vine_bits = is_real_gpu(device) ? 22 : 15;
  cases.insert(cases.end(), {gaussian(bits, DType::float64), gaussian(12, DType::float64),
                             vine(vine_bits, false), vine(vine_bits, true)});
  return cases;
}

}  // namespace isokern::bench
