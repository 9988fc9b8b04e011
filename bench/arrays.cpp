#include <fmt/format.h>

#include <algorithm>

#include "bench/inputs.hpp"
#include "bench/suite.hpp"
#include "isokern/reduce.hpp"

namespace isokern::bench {
namespace {

// A left-to-right float32 loop drifts this far over 2^26 terms.
constexpr double kPeerTolerance = 2e-2;

/// About one in `period` is set.
Array random_flags(int64_t count, int64_t period, uint64_t seed) {
  const Array draws = random_below(period, count, DType::uint16, seed);
  Array flags = Array::empty({count}, DType::uint8);
  std::transform(draws.data<uint16_t>(), draws.data<uint16_t>() + count, flags.data<uint8_t>(),
                 std::logical_not());
  return flags;
}

Workload scan_work(const Device& device, const Shape& shape, DType dtype, ScanOptions options) {
  const Array host = random_array(shape, dtype, 1);
  options.device = "serial";
  const Array expected = scan(host, options);
  const Array input = host.to(device);
  const Array output = Array::empty(shape, expected.dtype(), device);
  const bool plain = shape.size() == 1 && !options.segments && expected.dtype() == dtype;
  const int64_t bytes = input.size_bytes() + output.size_bytes() + (options.segments ? input.size() : 0);
  if (options.segments) options.segments = options.segments->to(device);
  options.device = device;
  options.out = output;
  return {bytes,
          output,
          expected,
          [=] { scan(input, options); },
          plain ? peers_on<Peers>(device).scan(device, input, output) : std::vector<Contender>{},
          kPeerTolerance};
}

Workload reduce_work(const Device& device, const Shape& shape, DType dtype, Op op, ReduceOptions options) {
  const Array host = random_array(shape, dtype, 2);
  options.device = "serial";
  const Array expected = reduce(host, op, options);
  const Array input = host.to(device);
  const Array output = Array::empty(expected.shape(), expected.dtype(), device);
  const bool plain = op == Op::sum && !options.axis.numbers() && expected.dtype() == dtype;
  options.device = device;
  options.out = output;
  return {input.size_bytes(),
          output,
          expected,
          [=] { reduce(input, op, options); },
          plain ? peers_on<Peers>(device).sum(device, input, output) : std::vector<Contender>{},
          kPeerTolerance};
}

/// A scan of host memory on a GPU, beside the driver's bare copies of the same memory.
Workload host_to_host_work(const Device& gpu, int64_t length, bool pinned) {
  const auto allocate = [&] {
    return pinned ? Array::pinned({length}, DType::float32, gpu) : Array::empty({length}, DType::float32);
  };
  const Array input = allocate();
  const Array output = allocate();
  copy(input, random_array({length}, DType::float32, 3));
  return {.bytes = 2 * input.size_bytes(),
          .output = output,
          .expected = scan(input, {.device = "serial"}),
          .ours = [=] { scan(input, {.device = gpu, .out = output}); },
          .yardsticks = bare_copies(gpu, input, output)};
}

}  // namespace

std::vector<Contender> bare_copies(const Device& gpu, const Array& input, const Array& output) {
  const Array on_gpu = Array::empty(input.shape(), input.dtype(), gpu);
  const auto queue_copy = peers_on<Peers>(gpu).copy;
  const auto bare_copy = [=](const Array& to, const Array& from) {
    return [=] { queue_copy(Stream::current(gpu), to, from); };
  };
  const Array other = Array::zeros(input.shape(), input.dtype(), gpu);
  const auto both_at_once = [=, beside = Stream(gpu)] {
    queue_copy(beside, other, input);
    bare_copy(output, on_gpu)();
    Stream::current(gpu).wait_for(beside);
  };
  return {{"bare upload", bare_copy(on_gpu, input)},
          {"bare download", bare_copy(output, on_gpu)},
          {"both at once", both_at_once}};
}

std::vector<Case> array_cases(const Device& device) {
  const bool is_card = is_real_gpu(device);
  const bool has_fp64 = is_available(device.name(), DType::float64);
  const int large = is_card ? 28 : 26;
  std::vector<Case> cases;
  const auto add_scan = [&](int bits, DType dtype) {
    cases.push_back({fmt::format("scan {} 2^{}", dtype_name(dtype), bits), [=](const Device& on) {
                       return scan_work(on, {int64_t{1} << bits}, dtype, {.dtype = dtype});
                     }});
  };
  const auto add_reduce = [&](std::string_view name, int bits, DType dtype, Op op, bool exact = false) {
    cases.push_back({fmt::format("{} {} 2^{}", name, dtype_name(dtype), bits), [=](const Device& on) {
                       return reduce_work(on, {int64_t{1} << bits}, dtype, op, {.exact = exact});
                     }});
  };
  for (const int bits : is_card ? std::vector{28, 26, 24, 12} : std::vector{26, 20, 12}) {
    add_scan(bits, DType::uint32);
    add_scan(bits, DType::float32);
  }
  if (has_fp64) add_scan(large - 1, DType::float64);
  cases.push_back({"scan int32 2^26 widened",
                   [=](const Device& on) { return scan_work(on, {1 << 26}, DType::int32, {}); }});
  cases.push_back({"scan float32 2^26 segmented", [=](const Device& on) {
                     return scan_work(on, {1 << 26}, DType::float32,
                                      {.segments = random_flags(1 << 26, 1000, 4)});
                   }});
  for (const int axis : {1, 0}) {
    const Shape shape{65536, 1000};
    cases.push_back({fmt::format("scan float32 65536x1000 axis {}", axis),
                     [=](const Device& on) { return scan_work(on, shape, DType::float32, {.axis = axis}); }});
    cases.push_back({fmt::format("sum float32 65536x1000 axis {}", axis), [=](const Device& on) {
                       return reduce_work(on, shape, DType::float32, Op::sum, {.axis = axis});
                     }});
  }
  add_reduce("sum", large, DType::float32, Op::sum);
  add_reduce("sum", 12, DType::float32, Op::sum);
  add_reduce("sum widened", large, DType::int32, Op::sum);
  add_reduce("sum exact", large, DType::float32, Op::sum, true);
  if (has_fp64) add_reduce("sum exact", is_card ? 27 : 24, DType::float64, Op::sum, true);
  add_reduce("argmax", large, DType::float32, Op::argmax);
  if (device.kind() == DeviceKind::cuda) {
    cases.push_back({"scan float32 2^28 host to host, pinned",
                     [=](const Device& on) { return host_to_host_work(on, 1 << 28, true); }});
  }
  if (is_card) {
    cases.push_back({"scan float32 2^28 host to host",
                     [=](const Device& on) { return host_to_host_work(on, 1 << 28, false); }});
  }
  return cases;
}

}  // namespace isokern::bench
