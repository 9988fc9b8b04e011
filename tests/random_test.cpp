#include "isokern/random.hpp"

#include <cmath>
#include <tuple>

#include "math/dialect.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

constexpr uint64_t kDrawSeed = 0x8000000100000002;
constexpr int64_t kFirstDraw = 0xFFFFF001;

template <class Draw>
Array one_by_one(int64_t count, const Draw& draw) {
  std::vector<decltype(draw(0))> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = draw(kFirstDraw + i);
  return Array::from(values);
}

TEST(Random, TheSimulatorsPhiloxIsTheSame) {
  const auto [a, b, c, d] =
      detail::math::philox<uint64_t>(kDrawSeed, detail::math::Purpose::bits, 0x400000003, 5);
  const detail::dialect::Quad quad = detail::dialect::philox({3, 4, 5, 16}, 2, 0x80000001);
  EXPECT_EQ(std::tie(a, b, c, d), std::tie(quad.x, quad.y, quad.z, quad.w));
}

TEST(Random, ArraysHoldWhatPlainNumbersGive) {
  constexpr int64_t kCount = 4090;
  const auto expect_draws = [&](const auto& of_array, const auto& of_number) {
    const Array expected = one_by_one(kCount, of_number);
    const random::Options options{.seed = kDrawSeed, .start = kFirstDraw, .dtype = expected.dtype()};
    for_each_simd_target(Device(), [&] { EXPECT_TRUE(same_bits(of_array(options), expected)); });
  };
  expect_draws([](auto options) { return random::bits({kCount}, options); },
               [](int64_t i) { return random::bits_at<uint16_t>(kDrawSeed, i); });
  expect_draws([](auto options) { return random::uniform({kCount}, options); },
               [](int64_t i) { return random::uniform_at(kDrawSeed, i); });
  expect_draws([](auto options) { return random::normal({kCount + 99}, options).slice(0, kCount); },
               [](int64_t i) { return random::normal_at<float>(kDrawSeed, i); });
  expect_draws([](auto options) { return random::normal({kCount + 99}, options).slice(0, kCount); },
               [](int64_t i) { return random::normal_at(kDrawSeed, i); });
  expect_draws([](auto options) { return random::integers({kCount}, INT64_MIN, 77, options); },
               [](int64_t i) { return random::integers_at(kDrawSeed, i, INT64_MIN, 77); });
  expect_draws([](auto options) { return random::permutation(kFirstDraw + kCount, options); },
               [](int64_t i) { return random::permutation_at(kDrawSeed, i, kFirstDraw + kCount); });
  expect_draws([](auto options) { return random::sobol({kCount}, options); },
               [](int64_t i) { return random::sobol_at<float>(kDrawSeed, i, 0); });
}

template <class T>
void expect_extreme_words_in_range(double reach) {
  using Word = detail::BitsOf<T>;
  const Word most = ~Word();
  EXPECT_EQ(detail::math::UniformDistribution<T>::of(Word(), most).even, 0);
  EXPECT_EQ(detail::math::UniformDistribution<T>::of(Word(), most).odd, std::nextafter(T(1), T(0)));
  for (const Word angle : {Word(), most / 2, most / 2 + 1, most}) {
    const auto [x, y] = detail::math::NormalDistribution<T>::of(Word(), angle);
    EXPECT_NEAR(std::hypot(x, y), reach, 0.01);
    const T least = std::abs(detail::math::NormalDistribution<T>::of(most, angle).odd);
    EXPECT_TRUE(least > 0 && least < 1e-3) << least;
  }
}

TEST(Random, ExtremeWordsGiveNumbersInRange) {
  expect_extreme_words_in_range<float>(6.76);
  expect_extreme_words_in_range<double>(9.49);
}

TEST(Random, WorksOnArraysOfIndicesAndInFusedFunctions) {
  const auto formula = [](auto seed, auto i) {
    return random::normal_at(seed, i) +
           random::sobol_at(seed, i, 1110) * random::integers_at<int32_t>(seed, i, 1, 7);
  };
  const Array indices = one_by_one(99, [](int64_t i) { return i; });
  EXPECT_TRUE(same_bits(fuse(formula)(kDrawSeed, indices),
                        one_by_one(99, [&](int64_t i) { return formula(kDrawSeed, i); })));
  EXPECT_TRUE(same_bits(random::uniform_at<float>(5, indices),
                        random::uniform({99}, {.seed = 5, .start = kFirstDraw, .dtype = DType::float32})));

  const auto drawn = fuse([](const Traced& rows, const Traced& seed) {
    return std::tuple(random::normal<float>({rows, 3}, seed), random::permutation(rows, seed),
                      random::integers({rows}, 2, 9, seed, 4));
  });
  const auto [normals, order, integers] = drawn(11, 8);
  EXPECT_TRUE(same_bits(normals, random::normal({11, 3}, {.seed = 8, .dtype = DType::float32})));
  EXPECT_TRUE(same_bits(order, random::permutation(11, {.seed = 8})));
  EXPECT_TRUE(same_bits(integers, random::integers({11}, 2, 9, {.seed = 8, .start = 4})));
}

TEST(Random, FillsOutAndRefusesWhatDoesNotFit) {
  const Array out = Array::zeros({3, 5}, DType::float32).transpose();
  EXPECT_EQ(random::normal({5, 3}, {.out = out}).raw_data(), out.raw_data());
  EXPECT_TRUE(same_bits(out.contiguous(), random::normal({5, 3}, {.dtype = DType::float32})));
  EXPECT_ERROR(random::normal({15}, {.out = out}), InvalidArgument, "normal: out must be float32 of shape");
  EXPECT_ERROR(random::integers({1}, 3, 3), InvalidArgument, "the range is empty");
  EXPECT_ERROR(random::permutation(3, {.start = 4}), InvalidArgument, "start must be from 0 to 3");
}

}  // namespace
}  // namespace isokern::testing
