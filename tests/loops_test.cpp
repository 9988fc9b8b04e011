#include <limits>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/functions.hpp"

namespace isokern::testing {

// nvcc wants the functions that hold device lambdas to have names that it can reach.
Array count_visits(const Range& range) {
  Array visits = Array::zeros({static_cast<int64_t>(range.size())}, DType::int32, range.device());
  auto* counts = visits.data<int32_t>();
  const int64_t begin = range.begin();
  parallel_for(range, ISOKERN_LAMBDA(int64_t i) { counts[i - begin] += 1; });
  return visits;
}

std::vector<int64_t> squares(const Range& range) {
  return parallel_map(range, ISOKERN_LAMBDA(int64_t i) { return i * i; });
}

std::vector<bool> are_odd(const Range& range) {
  return parallel_map(range, ISOKERN_LAMBDA(int64_t i) { return i % 2 != 0; });
}

using Halved = Result<int64_t, int>;

Result<std::vector<int64_t>, Failure<int>> halve_unless_multiple(const Range& range, int64_t divisor) {
  return try_parallel_map(
      range, ISOKERN_LAMBDA(int64_t i) {
        return i % divisor == 0 ? Halved::failure(static_cast<int>(i / divisor)) : Halved::success(i / 2);
      });
}

std::vector<float> multiply_add(const Device& device, float a, float b) {
  return parallel_map(Range(device, 1), ISOKERN_LAMBDA(int64_t) { return a * a + b; });
}

ISOKERN_FUNCTION double every_draw(int64_t i) {
  return random::normal_at<float>(7, i) + random::normal_at(7, i) + random::uniform_at(7, i) +
         random::sobol_at(7, i, i % 1111) + random::integers_at<int8_t>(7, i, -9, 9) +
         random::permutation_at<int16_t>(7, i, 3000) + random::bits_at<uint8_t>(7, i);
}

std::vector<double> draws(const Range& range) {
  return parallel_map(range, ISOKERN_LAMBDA(int64_t i) { return every_draw(i); });
}

template <class T>
void expect_functions_as_on_arrays(const Device& device) {
  const Pairs<T> pairs = sample_pairs<T>(3000);
  const Array xs = Array::from(pairs.x).to(device), ys = Array::from(pairs.y).to(device);
  const FuseOptions on_host{.device = "serial"};
#define ISOKERN_UNARY(name, bound) {#name, isokern::name(xs, on_host)},
#define ISOKERN_BINARY(name, bound) {#name, isokern::name(xs, ys, on_host)},
  const std::vector<std::pair<const char*, Array>> expected{ISOKERN_UNARY_FUNCTIONS(ISOKERN_UNARY)
                                                                ISOKERN_BINARY_FUNCTIONS(ISOKERN_BINARY)};
#undef ISOKERN_UNARY
#undef ISOKERN_BINARY

  const int64_t count = xs.size();
  Array results = Array::empty({std::ssize(expected) * count}, xs.dtype(), device);
  const T *x = xs.data<T>(), *y = ys.data<T>();
  T* out = results.data<T>();
#define ISOKERN_UNARY(name, bound) out[row++ * count + i] = isokern::name(x[i]);
#define ISOKERN_BINARY(name, bound) out[row++ * count + i] = isokern::name(x[i], y[i]);
  parallel_for(
      Range(device, count), ISOKERN_LAMBDA(int64_t i) {
        int64_t row = 0;
        ISOKERN_UNARY_FUNCTIONS(ISOKERN_UNARY) ISOKERN_BINARY_FUNCTIONS(ISOKERN_BINARY)
      });
#undef ISOKERN_UNARY
#undef ISOKERN_BINARY
  for (int64_t row = 0; const auto& [name, array] : expected)
    EXPECT_TRUE(same_bits(results.as_strided({count}, {}, row++ * count), array)) << name;
}

namespace {

class Loops : public DeviceTest {};
ISOKERN_ON(Loops, "serial", "cpu", "cuda");

TEST_P(Loops, VisitEachIndexOnce) {
  constexpr int64_t kLast = std::numeric_limits<int64_t>::max();
  for (const Range& range : {Range(device, 0), Range(device, 1), Range(device, -4, 4), Range(device, 100'003),
                             Range(device, kLast - 1000, kLast), Range(device, -kLast - 1, -kLast + 10)}) {
    EXPECT_EQ(count_visits(range).to_vector<int32_t>(), std::vector<int32_t>(range.size(), 1));
  }
  EXPECT_EQ(Range(5).device(), device);
  EXPECT_ERROR(Range(device, 3, 2), InvalidArgument, "begin 3 is past end 2");
}

TEST_P(Loops, MapInOrder) {
  EXPECT_THAT(squares(Range(device, -2, 4)), ::testing::ElementsAre(4, 1, 0, 1, 4, 9));
  EXPECT_THAT(are_odd(Range(device, 3)), ::testing::ElementsAre(false, true, false));
  EXPECT_TRUE(squares(Range(device, 0)).empty());
  EXPECT_EQ(squares(Range(device, 1'000'001)).back(), 1'000'000'000'000);
  EXPECT_ERROR(squares(Range(device, int64_t{1} << 60)), OutOfMemory, "do not fit");
}

TEST_P(Loops, ReportTheLowestFailure) {
  const auto failed = halve_unless_multiple(Range(device, 1001, 90'000), 1000);
  EXPECT_FALSE(failed.ok);
  EXPECT_EQ(failed.error.index, 2000);
  EXPECT_EQ(failed.error.error, 2);
  const auto passed = halve_unless_multiple(Range(device, 1, 6), 1000);
  EXPECT_TRUE(passed.ok);
  EXPECT_THAT(passed.value, ::testing::ElementsAre(0, 1, 1, 2, 2));
}

TEST_P(Loops, HaveTheMathematicsOfArrays) {
  expect_functions_as_on_arrays<float>(device);
  expect_functions_as_on_arrays<double>(device);
}

TEST_P(Loops, DrawTheRandomNumbersOfTheHost) {
  std::vector<double> expected(3000);
  for (int64_t i = 0; i < 3000; ++i) expected[i] = every_draw(i);
  EXPECT_EQ(draws(Range(device, 3000)), expected);
}

TEST_P(Loops, DoNotFuseAMultiplyWithAnAdd) { EXPECT_EQ(multiply_add(device, 1 + 0x1p-13F, -1)[0], 0x1p-12F); }

}  // namespace
}  // namespace isokern::testing
