#include <cmath>
#include <tuple>

#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

class Fuse : public DeviceTest {};
ISOKERN_ON_EVERY_DEVICE(Fuse);

TEST_P(Fuse, OneGenericFormulaServesNumbersArraysAndKernels) {
  const auto formula = [](auto x, auto beta) { return isokern::log1p(isokern::exp(beta * x)) / beta; };
  const Array x = random_array({1001}, DType::float32, 1);
  const Array y = fuse(formula)(x.to(device), 2.0F);
  EXPECT_EQ(y.device(), x.to(device).device());
  std::vector<float> expected;
  for (const float value : x.to_vector<float>()) expected.push_back(formula(value, 2.0F));
  if (device.kind() == DeviceKind::webgpu) {
    EXPECT_THAT(y.to_vector<float>(),
                ::testing::Pointwise(::testing::NanSensitiveFloatNear(1e-4F), expected));
    return;
  }
  EXPECT_TRUE(same_bits(y, Array::from(expected)));
  EXPECT_TRUE(
      same_bits(isokern::exp(x, {.device = device}), fuse([](auto v) { return isokern::exp(v); })(x)));
}

TEST_P(Fuse, BroadcastsLoopsGathersAndReduces) {
  const Array weights = Array::from<int32_t>({1, 10, 100});
  const auto weighted = fuse([&](const Traced& rows, const Traced& turns) {
    const Traced table(weights);
    const Traced total =
        fori_loop(0, turns, [&](const Traced& i, const Traced& sum) { return sum + rows * table[i]; }, 0);
    return std::tuple(total, sum(total, {.axis = 0}), scan(total.slice(0, 1).reshape({-1})));
  });
  const Array rows = Array::from<int32_t>({1, 2}).reshape({2, 1});
  const auto [totals, sums, running] =
      weighted.with({.device = device})(rows, Array::from<int32_t>({3, 0, 2}));
  EXPECT_THAT(totals.to_vector<int32_t>(), ::testing::ElementsAre(111, 0, 11, 222, 0, 22));
  EXPECT_THAT(sums.to_vector<int64_t>(), ::testing::ElementsAre(333, 0, 33));
  EXPECT_THAT(running.to_vector<int64_t>(), ::testing::ElementsAre(111, 111, 122));
  EXPECT_ERROR(weighted.with({.device = device})(rows, Array::from<int32_t>({4})), InvalidArgument,
               ": the index 3 is out of range");
}

TEST(FusedLogic, TakesTheOperatorsOfCpp) {
  // NOLINTNEXTLINE(readability-simplify-boolean-expr): plain operands are what is tested.
  const auto test = fuse([](auto x) { return (x > 0 && !(x > 2)) || (x == -2 && true) || (false && x); });
  const Array chosen = test(Array::from<int32_t>({-2, -1, 1, 3}));
  EXPECT_THAT(chosen.to_vector<bool>(), ::testing::ElementsAre(true, false, true, false));
}

TEST_P(Fuse, TakesViewsOfManyAxes) {
  const Array x = random_array({2, 3, 2, 3, 2, 3, 2, 3}, DType::int32, 2).to(device).transpose();
  const Array out = Array::empty(x.shape(), DType::int32, device).flip(3);
  fuse([](auto v) { return ~~v; }).with({.out = out})(x);
  EXPECT_TRUE(same_bits(out.contiguous(), x.contiguous()));
}

TEST_P(Fuse, MakesItsResultOnTheDeviceIfItHasNoArrays) {
  const Array numbers = arange(3, {.device = device});
  EXPECT_EQ(numbers.device().is_gpu(), device.is_gpu());
  EXPECT_THAT(numbers.to_vector<int64_t>(), ::testing::ElementsAre(0, 1, 2));
  EXPECT_EQ(last_device(), device);
}

TEST(FusedFunction, IsTracedOnceForEachSetOfDTypesAndRanks) {
  int traces = 0;
  const auto scaled = fuse([&](auto x, auto by) {
    ++traces;
    return x * by;
  });
  EXPECT_EQ(scaled(Array::from<float>({2}), 1.5).item<float>(), 3);
  EXPECT_EQ(scaled(Array::from<float>({2, 4}), 2.5).to_vector<float>()[1], 10);
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(scaled(Array::from<int32_t>({2}), 1.5F).item<float>(), 3);
  EXPECT_EQ(traces, 2);
}

TEST(FusedFunction, RefusesWhatDoesNotFit) {
  const Array three = Array::zeros({3}, DType::float32);
  const std::string line = std::to_string(__LINE__ + 1);
  const auto added = fuse([](auto a, auto b) { return a + b; });
  EXPECT_ERROR(added(three, three.slice(0, 2)), InvalidArgument, "fuse_test.cpp:" + line + ": the shapes");
  Traced kept;
  fuse([&](auto x) { return kept = x; })(three);
  EXPECT_ERROR(kept + 1, InvalidArgument, "outside a function");
  EXPECT_ERROR(fuse([&](auto x) { return x + kept; })(three), InvalidArgument, "another trace");
}

}  // namespace
}  // namespace isokern::testing
