#include <limits>

#include "support/devices.hpp"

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

TEST_P(Loops, DoNotFuseAMultiplyWithAnAdd) { EXPECT_EQ(multiply_add(device, 1 + 0x1p-13F, -1)[0], 0x1p-12F); }

}  // namespace
}  // namespace isokern::testing
