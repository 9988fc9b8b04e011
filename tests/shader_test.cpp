#include <cmath>
#include <limits>
#include <random>

#include "codegen/executable.hpp"
#include "codegen/register.hpp"
#include "support/arrays.hpp"
#include "support/limits.hpp"

// What OpenCL and WebGPU make hard for a Code. codegen_test.cpp has what is common to all devices.
namespace isokern::testing {
namespace {

namespace codegen = detail::codegen;
namespace math = detail::math;

class Shaders : public PretendingDevice {
 protected:
  void change(Limits& limits) const override {
    limits.group_threads = 8;
    limits.groups = 7;
  }

  /// Over views of one shape on the device.
  void launch(const codegen::Code& code, const std::vector<Array>& inputs, const std::vector<Array>& outputs,
              const std::vector<uint64_t>& parameters = {}) const {
    const auto strided = [](const std::vector<Array>& arrays) {
      std::vector<codegen::Strided> list;
      list.reserve(arrays.size());
      for (const Array& array : arrays) list.push_back({array.raw_data(), array.strides()});
      return list;
    };
    codegen::Compiler::jit()
        .compile(device, code)
        ->run(device, {outputs[0].shape(), strided(inputs), strided(outputs), {}, parameters});
  }

  /// `function` takes two numbers and gives a tuple, whether they are plain or recorded.
  template <class T, class Function>
  void expect_as_on_host(const std::vector<T>& a, const std::vector<T>& b, const Function& function) const {
    codegen::CodeBuilder builder;
    std::vector<Array> outputs;
    const auto add_output = [&]<class Result>(math::Register<Result> value) {
      builder.output(dtype_of<Result>(), value.id());
      outputs.push_back(Array::empty({std::ssize(a)}, dtype_of<Result>(), device));
    };
    const auto first = math::Register<T>::named(builder.input(dtype_of<T>()));
    const auto second = math::Register<T>::named(builder.input(dtype_of<T>()));
    std::apply([&](auto... values) { (add_output(values), ...); }, function(first, second));
    launch(builder.finish(), {Array::from(a).to(device), Array::from(b).to(device)}, outputs);

    std::vector<Array> expected;
    expected.reserve(outputs.size());
    for (const Array& output : outputs) expected.push_back(Array::empty(output.shape(), output.dtype()));
    for (size_t i = 0; i < a.size(); ++i) {
      auto array = expected.begin();
      const auto put = [&]<class Result>(Result value) {
        static_cast<Result*>(array++->raw_data())[i] = value;
      };
      std::apply([&](auto... values) { (put(values), ...); }, function(a[i], b[i]));
    }
    for (size_t k = 0; k < outputs.size(); ++k)
      EXPECT_TRUE(same_bits(outputs[k], expected[k])) << "result " << k;
  }
};
ISOKERN_ON(Shaders, "opencl", "webgpu");

/// Runs of ones and zeros of every length, which find the corrections of long division and the ties of
/// rounding.
std::vector<uint64_t> patchy_words(uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<uint64_t> words(20'000);
  for (uint64_t& word : words) {
    word = random() % 4 == 0 ? random() : 0;
    for (int run = 0; run < 4; ++run) word ^= ~uint64_t{0} >> random() % 64;
    word = random() % 2 == 0 ? word : ~word >> random() % 48;
  }
  return words;
}

TEST_P(Shaders, ComputeWithWideIntegers) {
  for (const bool is_native : {true, false}) {
    pretend([&](Limits& limits) { limits.has_native_int64 &= is_native; });
    expect_as_on_host(patchy_words(1), patchy_words(2), [](auto a, auto b) {
      const auto signed_a = math::reinterpret<int64_t>(a);
      const auto divisor = math::reinterpret<int64_t>(math::where(b + 1U <= 1U, b + 3U, b));
      const auto rounded = math::convert<float>(signed_a >> 1);
      return std::tuple(a * b, a / math::reinterpret<uint64_t>(divisor), signed_a / divisor, a << (b & 63U),
                        signed_a >> (divisor & 63), math::convert<float>(a), rounded,
                        math::convert<int64_t>(rounded * 0.125F), signed_a < divisor);
    });
  }
}

TEST_P(Shaders, KeepSpecialValuesAndTheOrderOfOperations) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> values = {0, -0.0F, 1.1F, -2.7F, 3e38F, kInfinity, -kInfinity, std::nanf("")};
  std::vector<float> a;
  std::vector<float> b;
  for (const float value : values) {
    a.insert(a.end(), values.size(), value);
    b.insert(b.end(), values.begin(), values.end());
  }
  expect_as_on_host(a, b, [](auto x, auto y) {
    using math::at_most, math::fma;
    const auto same = x;
    return std::tuple(x != same, !(x < y), x <= kInfinity, x - same, x * 0.0F, x + 0.0F, (x + y) - y,
                      x + 0x1.8p23F - 0x1.8p23F, at_most(x, 1.0F), fma(x, y, -(x * y)));
  });
}

TEST_P(Shaders, LeaveTheNeighboursOfNarrowOutputsAlone) {
  for (const DType dtype : {DType::uint8, DType::uint16}) {
    codegen::CodeBuilder builder;
    builder.output(dtype, (~math::Register<uint32_t>::named(builder.input(dtype))).id());
    const codegen::Code code = builder.finish();
    const Array host = random_array({5, 301}, dtype, 1);
    const std::function<Array(const Array&)> views[] = {
        [](const Array& x) { return x.reshape({x.size()}).slice(4, 1502); },
        [](const Array& x) { return x.reshape({x.size()}).slice(3, 1501); },
        [](const Array& x) { return x.slice(2, 299, 1); },
        [](const Array& x) { return x.transpose({1, 0}).slice(1, 4, 1); }};
    for (const auto& view : views) {
      Array flipped = Array::empty(view(host).shape(), dtype);
      copy(flipped, view(host));
      for (auto& byte : std::span(static_cast<uint8_t*>(flipped.raw_data()), flipped.size_bytes()))
        byte ^= 0xFF;
      const Array expected = Array::empty(host.shape(), dtype);
      copy(expected, host);
      copy(view(expected), flipped);
      for (const bool is_in_place : {false, true}) {
        const Array output = host.to(device);
        launch(code, {view(is_in_place ? output : host.to(device))}, {view(output)});
        EXPECT_TRUE(same_bits(output, expected));
      }
    }
  }
}

TEST_P(Shaders, NeverEndALoopEarlyInSilence) {
  codegen::CodeBuilder builder;
  const auto turns = math::Register<uint32_t>::named(builder.parameter(DType::uint32));
  math::Register<uint32_t> turn = 0U;
  math::Register<uint32_t> state = 1U;
  const auto step = [&] {
    state = state * 3U;
    turn = turn + 1U;
  };
  math::repeat_while([&] { return turn < turns; }, step, turn, state);
  builder.output(DType::uint32, state.id());
  const codegen::Code code = builder.finish();
  const Array output = Array::empty({1}, DType::uint32, device);
  for (const uint64_t count : {65'000, 70'000}) {
    uint32_t expected = 1;
    for (uint64_t k = 0; k < count; ++k) expected *= 3;
    try {
      launch(code, {}, {output}, {count});
      EXPECT_EQ(output.to_vector<uint32_t>()[0], expected);
    } catch (const Unsupported& error) {
      EXPECT_GT(count, 65'535);
      EXPECT_THAT(error.what(), ::testing::HasSubstr("65,535 turns"));
    }
  }
}

TEST_P(Shaders, TakeManyParametersAndRefuseTooManyArrays) {
  codegen::CodeBuilder builder;
  auto total = math::Register<uint32_t>::named(builder.input(DType::uint32));
  for (int k = 0; k < codegen::kMostParameters; ++k)
    total = total + math::Register<uint32_t>::named(builder.parameter(DType::uint32));
  builder.output(DType::uint32, total.id());
  const codegen::Code code = builder.finish();
  const Array totals = Array::zeros({100}, DType::uint32, device);
  launch(code, {totals}, {totals}, std::vector<uint64_t>(codegen::kMostParameters, 2));
  EXPECT_THAT(totals.to_vector<uint32_t>(), ::testing::Each(2 * codegen::kMostParameters));
  pretend([](Limits& limits) { limits.bindings = 1; });
  EXPECT_ERROR(codegen::Compiler::jit().compile(device, code), Unsupported, "this function needs 2");
}

TEST_P(Shaders, RefuseOnlyTheArithmeticThatADeviceLacks) {
  const auto compile = [&]<class T>(T, const auto& function) {
    codegen::CodeBuilder builder;
    builder.output(dtype_of<T>(), function(math::Register<T>::named(builder.input(dtype_of<T>()))).id());
    codegen::Compiler::jit().compile(device, builder.finish());
  };
  const auto square = [](auto x) { return x * x; };
  if (device.kind() == DeviceKind::webgpu) {
    EXPECT_ERROR(compile(0.0, square), Unsupported, "no float64");
    return compile(0.0, [](auto x) { return math::where(math::reinterpret<int64_t>(x) < 0, 1.0, x); });
  }
  pretend([](Limits& limits) { limits.divides_exactly = false; });
  EXPECT_ERROR(compile(0.0F, [](auto x) { return sqrt(x); }), Unsupported, "correctly rounded division");
  compile(0.0F, square);
  pretend([](Limits& limits) { limits.keeps_subnormals = false; });
  EXPECT_ERROR(compile(0.0F, square), Unsupported, "subnormals");
}

}  // namespace
}  // namespace isokern::testing
