#include <algorithm>

#include "ops/arrays/convert/convert.hpp"
#include "ops/selftest/signal_samples.hpp"
#include "support/arrays.hpp"
#include "support/events.hpp"
#include "support/limits.hpp"

namespace isokern::testing {
namespace {

/// A device with tiny limits, so that small inputs take every path: deep trees, many launches, panels and
/// tiles. These tests also run under Oclgrind.
class TinyDevice : public PretendingDevice {
 protected:
  void change(Limits& limits) const override {
    limits.binding_bytes = 20 << 10;
    limits.shared_bytes = 16 << 10;
    limits.group_threads = 8;
    limits.groups = 7;
    limits.keeps_subnormals = false;
    limits.divides_exactly = true;
  }

  void expect_scan(const Array& host, ScanOptions options) {
    const Array expected = model_scan(host, options);
    if (options.segments) options.segments = options.segments->to(device);
    const Array input = host.to(device);
    options.out = input;
    EXPECT_TRUE(same_bits(scan(input, options), expected)) << "axis " << options.axis;
  }

  void expect_as_on_cpu(const events::Events& host, events::VoxelOptions options) {
    const Array grid = events::voxel_grid(host.to(device).slice(1, host.size()), options);
    options.device = "serial";
    EXPECT_TRUE(same_bits(grid, events::voxel_grid(host.slice(1, host.size()), options)));
  }

  void expect_signal(const Array& host, const std::function<Array(const Array&, const Device&)>& compute) {
    pretend([](Limits& limits) { limits.keeps_subnormals = true; });
    const Array expected = compute(host, "serial");
    const Array result = compute(host.to(device), device).to("cpu");
    EXPECT_TRUE(device.kind() == DeviceKind::webgpu
                    ? ::testing::AssertionResult(detail::is_near(result, expected))
                    : same_bits(result, expected));
  }
};
ISOKERN_ON(TinyDevice, "opencl", "webgpu");

TEST_P(TinyDevice, ScansLongLines) {
  for (const int64_t length : {127, 128, 129, 4096, 9001})
    expect_scan(random_array({length}, DType::float32, length), {.initial = 0.1});
  expect_scan(random_array({9001}, computable(DType::float64), 1),
              {.exclusive = true, .segments = random_flags({9001}, 700, 2)});
  expect_scan(random_array({5001}, DType::int64, 3), {.op = Op::min});
  const Array bytes = random_array({9001}, DType::int8, 4);
  for (const Op op : {Op::sum, Op::max})
    EXPECT_TRUE(same_bits(scan(bytes.to(device), {.op = op}), scan(bytes, {.op = op, .device = "serial"})));
}

TEST_P(TinyDevice, ReducesLongLines) {
  const Array host = awkward_floats(20'001, DType::float32, 1);
  for (const Op op : {Op::sum, Op::argmin})
    EXPECT_TRUE(same_bits(reduce(host.to(device), op), model_reduce(host, op)));
  const Array terms = random_array({9001}, computable(DType::float64), 2, 100);
  EXPECT_TRUE(
      same_bits(sum(terms.to(device), {.exact = true}), sum(terms, {.exact = true, .device = "serial"})));
}

TEST_P(TinyDevice, SortsAndSelectsInPieces) {
  const Array lines = random_array({7, 333}, DType::int8, 1);
  EXPECT_TRUE(same_bits(sort(lines.to(device)), sort(lines, {.device = "serial"})));
  const Array wide = random_array({1100}, DType::int64, 2);
  EXPECT_TRUE(same_bits(argsort(wide.to(device)), argsort(wide, {.device = "serial"})));
  const Array mask = random_flags({5001}, 3, 3);
  EXPECT_TRUE(same_bits(nonzero(mask.to(device))[0], nonzero(mask, {.device = "serial"})[0]));
  EXPECT_ERROR(sort(mask.to(device)), Unsupported, "can sort lines of 2048 elements");
}

TEST_P(TinyDevice, CutsBatchesIntoPanels) {
  for (const Shape& shape : std::vector<Shape>{{2, 45, 101}, {4100, 2}, {350, 3, 3}}) {
    const Array host = random_array(shape, DType::float32, 1);
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 2) continue;
      expect_scan(host,
                  {.segments = random_flags(axis == 0 ? shape : Shape{shape[axis]}, 30, 2), .axis = axis});
      EXPECT_TRUE(same_bits(argmax(host, {.axis = axis}), model_reduce(host, Op::argmax, axis)));
    }
  }
  for (const Shape& shape : std::vector<Shape>{{2, 1100}, {600, 9}}) {
    const Array host = random_array(shape, DType::float32, 3, 100);
    EXPECT_TRUE(same_bits(sum(host.to(device), {.axis = 0, .exact = true}),
                          sum(host, {.axis = 0, .exact = true, .device = "serial"})));
  }
}

TEST_P(TinyDevice, ReadsViewsInPlace) {
  const auto view = [](const Array& array) { return array.slice(1, 21, 2).flip(1).transpose({2, 0, 1}); };
  const Array bytes = random_array({2, 3, 21}, DType::int8, 1);
  const Array halves = detail::cast(random_array({2, 3, 21}, DType::float32, 2), DType::float16);
  const auto expect_alike = [&](const Array& host, const auto& compute) {
    EXPECT_EQ(digest(compute(view(host.to(device)))), digest(compute(view(host).contiguous())));
  };
  for (int axis = 0; axis < 3; ++axis) {
    SCOPED_TRACE(axis);
    const Axes others(Shape{(axis + 1) % 3, (axis + 2) % 3});
    expect_alike(bytes, [&](const Array& x) {
      return scan(x, {.op = Op::min, .exclusive = true, .axis = axis, .device = x.device()});
    });
    expect_alike(halves, [&](const Array& x) { return sum(x, {.axis = others, .device = x.device()}); });
    expect_alike(halves, [&](const Array& x) {
      return sum(x, {.axis = others, .exact = true, .dtype = DType::float32, .device = x.device()});
    });
  }
}

TEST_P(TinyDevice, ScansShortLines) {
  for (const int64_t length : {4, 7}) {
    const Array host = random_array({1024 / length + 1, length}, DType::int32, length);
    expect_scan(host, {.op = Op::max, .axis = 1});
  }
  expect_scan(random_array({342, 3}, DType::float32, 1), {.exclusive = true, .axis = 1});
}

TEST_P(TinyDevice, CopiesFarApartElements) {
  for (const DType dtype : {DType::int16, DType::int64}) {
    const Array host = random_array({30'000}, dtype, 1);
    const auto view = [&](const Array& array) {
      return Array::wrap(array.slice(25'001, 30'000).raw_data(), {2, 3, 2, 5, 2, 7}, dtype, array.device(),
                         {1, -12'000, 2, 900, 4, 17});
    };
    EXPECT_TRUE(same_bits(view(host.to(device)).contiguous(), view(host)));
  }
}

TEST_P(TinyDevice, RendersEvents) {
  // The first grid is summed in tiles, with short and with long records; the second is cut in five.
  for (const int64_t span : {400'000, 200'000'000}) {
    const events::Events stream = detail::random_events(9001, {17, 20}, span, 1);
    std::fill_n(stream.x().data<uint16_t>(), 8000, 16);
    std::fill_n(stream.y().data<uint16_t>(), 7000, 19);
    std::fill_n(stream.p().data<int8_t>(), 6000, span == 400'000 ? 1 : 0);
    expect_as_on_cpu(stream, {.bins = 3, .convention = events::Convention::e2vid});
    EXPECT_TRUE(same_bits(events::polarity(stream, {.normalize = true}),
                          events::polarity(stream, {.normalize = true, .device = "serial"})));
  }
  const events::Events stream = detail::random_events(5001, {64, 48}, int64_t{1} << 40, 2);
  std::reverse(stream.t().data<int64_t>(), stream.t().data<int64_t>() + stream.size());
  expect_as_on_cpu(stream, {.bins = 3, .convention = events::Convention::tonic});
  stream.x().data<uint16_t>()[4500] = 64;
  EXPECT_ERROR(events::count(stream.to(device)), InvalidArgument, "event 4500 ");
}

TEST_P(TinyDevice, RendersEveryRuleInBatchesAndGrids) {
  const events::Events host = detail::random_events(1300, {13, 7}, 9000, 1);
  std::fill_n(host.x().data<uint16_t>(), 700, 12);
  std::fill_n(host.y().data<uint16_t>(), 700, 6);
  const events::WindowOptions cuts{.span_us = 5000, .step_us = 4000};
  const events::Batch batch = events::windows(host.to(device), cuts);
  for (nlohmann::json record : every_representation()) {
    Halves halves(host.slice(600, 800));
    const Array streamed = render(halves, record);
    const Array windows = render(batch, record);
    record["device"] = "serial";
    EXPECT_TRUE(same_bits(streamed, render(halves, record))) << record;
    EXPECT_TRUE(same_bits(windows, render(events::windows(host, cuts), record))) << record;
  }
  // Both halves of this grid are cut in two.
  Halves wide(detail::random_events(300, {40, 30}, 9000, 2));
  EXPECT_TRUE(same_bits(events::averaged_time_surface(wide),
                        events::averaged_time_surface(wide, {.device = "serial"})));
  EXPECT_EQ(
      events::windows(detail::random_events(5000, {1, 1}, 5000, 1).to(device), {.span_us = 2047}).rows()[1],
      (events::Rows{2047, 4094}));
}

TEST_P(TinyDevice, Simulates) {
  const Array frames = random_array({2, 5, 7}, DType::uint8, 1);
  const std::vector<int64_t> times = {0, 999};
  const auto count = events::simulate(frames, times, {.steps = 2, .device = "serial"}).size();
  EXPECT_NEAR(events::simulate(frames, times, {.steps = 2}).size(), count, 1);
  if (device.kind() != DeviceKind::opencl) return;
  pretend([](Limits& limits) { limits.divides_exactly = false; });
  EXPECT_ERROR(events::simulate(frames, times), Unsupported, "does not round float32 quotients correctly");
}

TEST_P(TinyDevice, RunsAUsersKernelInParts) {
  const Kernel kernel(
      "number",
      {.opencl = "kernel void number(global uint* x) { x[get_global_id(0)] += get_global_id(0); }",
       .wgsl =
           "@group(0) @binding(0) var<storage, read_write> x: array<u32>; fn number(i: u32) { x[i] += i; }"});
  const Array numbers = Array::zeros({2000}, DType::uint32, device);
  kernel.run(Range(device, 1, 1999), {numbers});
  EXPECT_EQ(sum(numbers).item<uint64_t>(), 1998U * 1999 / 2);
  EXPECT_ERROR(kernel.run(Range(device, 1), {Array::zeros({20'000}, DType::uint32)}), InvalidArgument,
               "binds 20 KiB at most");
}

TEST_P(TinyDevice, TransformsInStages) {
  for (const Shape& shape : {Shape{3, 128}, {2, 1024}, {40, 60}, {2, 1155}, {2, 67}}) {
    SCOPED_TRACE(shape[1]);
    expect_signal(random_array(shape, DType::complex64, 1),
                  [](const Array& x, const Device& on) { return dsp::ifft(x, {.device = on}); });
  }
  for (const Shape& shape : {Shape{3, 18}, {45, 2}, {134, 1}, {180, 2}}) {
    const int axis = shape[0] > shape[1] ? 0 : 1;
    SCOPED_TRACE(shape[axis]);
    expect_signal(random_array(shape, DType::float32, 2), [&](const Array& x, const Device& on) {
      return dsp::irfft(dsp::rfft(x, {.axis = axis, .device = on}),
                        {.n = shape[axis], .axis = axis, .device = on});
    });
  }
  EXPECT_ERROR(dsp::fft(Array::zeros({4096}, DType::complex64, device)), Unsupported, "takes 16 KiB");
}

TEST_P(TinyDevice, FiltersInPieces) {
  const Array taps = random_array({2, 21}, DType::float32, 2);
  const Array line = random_array({4201}, DType::float32, 3);
  using On = const Device&;
  expect_signal(line, [&](const Array& x, On on) {
    return dsp::correlate(x, taps, {.mode = dsp::Mode::same, .method = dsp::Method::direct, .device = on});
  });
  expect_signal(line.slice(0, 500), [&](const Array& x, On on) {
    return dsp::convolve(x, taps, {.method = dsp::Method::fft, .device = on});
  });
  expect_signal(line, [&](const Array& x, On on) { return dsp::resample_poly(x, 2, 9, {.device = on}); });
  expect_signal(line.slice(0, 900), [&](const Array& x, On on) {
    return dsp::Filter(taps, {.method = dsp::Method::fft, .latency = 6, .device = on}).process(x);
  });
  expect_signal(line.slice(0, 1500), [&](const Array& x, On on) {
    return dsp::istft(dsp::stft(x, {.nperseg = 30, .noverlap = 20, .device = on}),
                      {.noverlap = 20, .device = on});
  });
}

TEST_P(TinyDevice, MultipliesRaggedTiles) {
  const Array x = random_array({30, 3, 4}, DType::int32, 1);
  for (const int64_t filters : {1, 9}) {
    const Array w = random_array({filters, 30, 3, 3}, DType::int32, 2);
    EXPECT_TRUE(
        same_bits(conv2d(x.to(device), w, {.padding = 1}), conv2d(x, w, {.padding = 1, .device = "serial"})));
  }
}

/// The same limits, for what would take Oclgrind too long.
class SmallLaunches : public TinyDevice {};
ISOKERN_ON(SmallLaunches, "opencl", "webgpu");

TEST_P(SmallLaunches, CutProductsIntoParts) {
  // Integers are exact on WebGPU too. The order of floats matters only where the terms are cut.
  const auto numbers = [](const Shape& shape) { return random_array(shape, DType::int32, shape.back()); };
  const auto expect_matmul = [&](const Array& a, const Array& b) {
    EXPECT_TRUE(
        same_bits(matmul(a.to(device), b.to(device).flip(-1)), matmul(a, b.flip(-1), {.device = "serial"})));
  };
  expect_matmul(numbers({3, 70, 9}), numbers({9, 75}));
  expect_matmul(numbers({9, 600}), numbers({600, 10}));
  expect_matmul(numbers({2, 5000}).slice(0, 40, 1), numbers({40, 3}));
  const auto expect_conv2d = [&](const Array& x, const Array& w, Conv2dOptions options) {
    const Array result = conv2d(x.to(device), w, options);
    options.device = "serial";
    EXPECT_TRUE(same_bits(result, conv2d(x, w, options)));
  };
  expect_conv2d(numbers({2, 2, 50, 45}), numbers({3, 2, 3, 2}),
                {.stride = {2, 3}, .padding = 2, .dilation = {2, 1}});
  expect_conv2d(numbers({1, 1, 5000}), numbers({1, 1, 1, 2}), {.stride = {1, 4}, .padding = {3, 0}});
  expect_conv2d(numbers({1, 80, 80}), numbers({1, 1, 2, 2}), {.stride = 90});
  EXPECT_ERROR(conv2d(numbers({1, 80, 80}), numbers({1, 1, 79, 80}), {.device = device}), Unsupported,
               "one filter spans");
  expect_signal(random_array({5, 9001}, DType::float32, 1), [](const Array& x, const Device& on) {
    return matmul(x, x.slice(0, 2).transpose(), {.device = on});
  });
}

TEST_P(TinyDevice, SaysWhenItWouldFlushASignal) {
  if (device.kind() != DeviceKind::opencl) GTEST_SKIP() << "WebGPU promises a bound, not the bits";
  EXPECT_ERROR(dsp::fft(Array::zeros({8}, DType::float32, device)), Unsupported, "lacks subnormals");
}

class RealLimits : public DeviceTest {};
ISOKERN_ON(RealLimits, "opencl", "webgpu");

TEST_P(RealLimits, HoldAnArrayLargerThanASoftwareBinding) {
  const Array host = random_array({(1 << 25) + 4099}, DType::float32, 1);
  const Array input = host.to(device).slice(3, host.size());
  EXPECT_EQ(digest(scan(input)), digest(scan(host.slice(3, host.size()), {.device = "cpu"})));
}

}  // namespace
}  // namespace isokern::testing
