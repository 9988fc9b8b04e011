#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/arrays.hpp"

// What tests/python/test_sorting.py cannot reach: each SIMD target, and the C++ interface.
namespace isokern::testing {
namespace {

template <class T>
void expect_stable_sort(const Array& line) {
  const std::vector<T> elements = line.to_vector<T>();
  std::vector<int64_t> indices(elements.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, [&](int64_t a, int64_t b) {
    return elements[a] < elements[b] || (std::isnan(elements[b]) && !std::isnan(elements[a]));
  });
  std::vector<T> values(elements.size());
  std::ranges::transform(indices, values.begin(), [&](int64_t index) { return elements[index]; });
  for_each_simd_target("cpu", [&] {
    EXPECT_EQ(digest(argsort(line)), digest(Array::from(indices))) << line.size();
    EXPECT_EQ(digest(sort(line)), digest(Array::from(values))) << line.size();
  });
}

TEST(Sorting, IsStableOnEverySimdTarget) {
  for (int64_t length = 1; length < 80'000; length += 1 + length / 8) {
    expect_stable_sort<float>(awkward_floats(length, DType::float32, length));
    expect_stable_sort<double>(awkward_floats(length, DType::float64, length));
    expect_stable_sort<int8_t>(random_array({length}, DType::int8, length));
  }
}

TEST(Sorting, SelectsOnEverySimdTarget) {
  const Array counting = arange(40'011);
  const Array narrow =
      scan(Array::from(std::vector<int32_t>(40'011, 1)), {.exclusive = true, .dtype = DType::int32});
  for (const int64_t period : {1, 2, 50}) {
    const Array mask = random_flags(counting.shape(), period, 1);
    std::vector<int64_t> expected = counting.to_vector<int64_t>();
    std::erase_if(expected, [&](int64_t index) { return mask.data<uint8_t>()[index] == 0; });
    for_each_simd_target("cpu", [&] {
      EXPECT_EQ(nonzero(mask)[0].to_vector<int64_t>(), expected);
      EXPECT_EQ(compress(mask, counting).to_vector<int64_t>(), expected);
      EXPECT_TRUE(std::ranges::equal(compress(mask, narrow).to_vector<int32_t>(), expected));
    });
  }
}

TEST(Sorting, NamesSeveralResults) {
  const Array x = Array::from<float>({5, 2, 7, 5});
  const auto [values, indices] = topk(x, 2);
  EXPECT_EQ(values.to_vector<float>(), (std::vector<float>{7, 5}));
  EXPECT_EQ(indices.to_vector<int64_t>(), (std::vector<int64_t>{2, 0}));
  const Unique found = unique(x, {.return_counts = true});
  EXPECT_FALSE(found.inverse);
  EXPECT_EQ(found.counts.value_or(Array()).to_vector<int64_t>(), (std::vector<int64_t>{1, 2, 1}));
  EXPECT_EQ(quantile(x, 0.25).item<float>(), 4.25F);
}

}  // namespace
}  // namespace isokern::testing
