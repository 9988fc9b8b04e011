#include <cmath>
#include <random>

#include "support/arrays.hpp"
#include "support/devices.hpp"

// tests/python/test_products.py has the comparisons with NumPy, and the GPUs.
namespace isokern::testing {
namespace {

/// The contract's sum of `term(k, sum)`, which adds a product, by plain recursion.
template <class T, class Term>
T chained_total(int64_t first, int64_t count, const Term& term) {
  int64_t half = 256;
  if (count <= half) {
    T sum = 0;
    for (int64_t k = first; k < first + count; ++k) sum = term(k, sum);
    return sum + 0;
  }
  while (2 * half < count) half *= 2;
  return chained_total<T>(first, half, term) + chained_total<T>(first + half, count - half, term);
}

template <class T>
T product_added(T a, T b, T sum) {
  if constexpr (std::is_integral_v<T>) {
    return a * b + sum;
  } else {
    return std::fma(a, b, sum);
  }
}

template <class T>
Array model_matmul(const Array& a, const Array& b) {
  const std::vector<T> left = a.to_vector<T>();
  const std::vector<T> right = b.to_vector<T>();
  const int64_t terms = b.shape()[0];
  const int64_t columns = b.shape()[1];
  Array result = Array::empty({a.shape()[0], columns}, a.dtype());
  for (int64_t i = 0; i < result.size(); ++i) {
    result.data<T>()[i] = chained_total<T>(0, terms, [&](int64_t k, T sum) {
      return product_added(left[i / columns * terms + k], right[k * columns + i % columns], sum);
    });
  }
  return result;
}

/// Of one image, with 3 by 3 filters and a padding of 1.
template <class T>
Array model_conv2d(const Array& x, const Array& w, int64_t stride) {
  const int64_t height = x.shape()[1];
  const int64_t width = x.shape()[2];
  const int64_t down = (height - 1) / stride + 1;
  const int64_t across = (width - 1) / stride + 1;
  const int64_t terms = 9 * x.shape()[0];
  Array patches = Array::zeros({terms, down * across}, x.dtype());
  for (int64_t i = 0; i < patches.size(); ++i) {
    const int64_t term = i / (down * across);
    const int64_t row = i / across % down * stride + term / 3 % 3 - 1;
    const int64_t column = i % across * stride + term % 3 - 1;
    if (row >= 0 && row < height && column >= 0 && column < width)
      patches.data<T>()[i] = x.data<T>()[(term / 9 * height + row) * width + column];
  }
  return model_matmul<T>(w.reshape({w.shape()[0], terms}), patches).reshape({w.shape()[0], down, across});
}

template <class T>
void expect_products_as_defined() {
  constexpr DType kDType = dtype_of<T>();
  std::mt19937 random(1);
  const auto one_of = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const auto matrix = [&](int64_t rows, int64_t columns) {
    return random() % 2 == 0 ? random_array({rows, columns}, kDType, random())
                             : random_array({columns, rows}, kDType, random()).transpose();
  };
  for (int turn = 0; turn < 40; ++turn) {
    const int64_t terms = one_of({3, 16, 256, 272, 700, 4400});
    const Array a = matrix(one_of({1, 1, 2, 5, 6, 13, 29}), terms);
    const Array b = matrix(terms, one_of({1, 2, 7, 32, 49, 83}));
    const Array expected = model_matmul<T>(a, b);
    for_each_simd_target(Device(), [&] { EXPECT_TRUE(same_bits(matmul(a, b), expected)) << turn; });
  }
  for (const int64_t stride : {1, 2, 3}) {
    const Array x = random_array({30, 7, one_of({5, 19, 37})}, kDType, 1);
    const Array w = random_array({7, 30, 3, 3}, kDType, 2);
    const Array expected = model_conv2d<T>(x, w, stride);
    for_each_simd_target(Device(), [&] {
      EXPECT_TRUE(same_bits(conv2d(x, w, {.stride = stride, .padding = 1}), expected)) << stride;
    });
  }
}

TEST(Products, FollowTheirDefinitionOnEverySimdTarget) {
  expect_products_as_defined<float>();
  expect_products_as_defined<double>();
  expect_products_as_defined<uint32_t>();
  expect_products_as_defined<uint64_t>();
}

TEST(Products, DoNotDependOnTheThreads) {
  const std::vector<Shape> sizes = {
      {1, 1, 900'001}, {1, 700, 3000}, {20, 40, 30'001}, {100, 300, 700}, {400, 50, 300}};
  for (const Shape& size : sizes) {
    const Array a = random_array({size[0], size[2]}, DType::float32, 1);
    const Array b = random_array({size[2], size[1]}, DType::float32, 2);
    const Array expected = matmul(a, b, {.device = "serial"});
    for (const int count : {2, 3, 16}) {
      set_threads(count);
      EXPECT_TRUE(same_bits(matmul(a, b, {.device = "cpu"}), expected)) << size[0] << " rows on " << count;
    }
  }
  set_threads(std::nullopt);
}

}  // namespace
}  // namespace isokern::testing
