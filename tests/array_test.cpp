#include "support/arrays.hpp"
#include "support/devices.hpp"

namespace isokern::testing {
namespace {

using ::testing::ElementsAre;

class Arrays : public DeviceTest {};
ISOKERN_ON_EVERY_DEVICE(Arrays);

TEST_P(Arrays, TravelWhole) {
  for (const int64_t bytes : {0, 1, 4097, (1 << 20) + 1, (70 << 20) + 3}) {
    const Array host = random_array({bytes}, DType::uint8, bytes);
    const Array pinned = Array::pinned({bytes}, DType::uint8, device);
    copy(pinned, host.to(device));
    EXPECT_EQ(digest(pinned.to(device)), digest(host));
  }
  EXPECT_THAT(Array::zeros({2}, DType::int16, device).to_vector<int16_t>(), ElementsAre(0, 0));
}

TEST_P(Arrays, MoveBytesAtAnyAlignment) {
  const Array bytes = random_array({64}, DType::uint8, 1);
  for (int64_t to = 0; to < 5; ++to) {
    for (const auto& [from, count] : {std::pair(32, 8), {33, 1}, {34, 9}, {35, 14}}) {
      const Array expected = random_array({64}, DType::uint8, 1);
      copy(expected.slice(to, to + count), bytes.slice(from, from + count));
      for (int way = 0; way < 3; ++way) {
        const Array target = random_array({64}, DType::uint8, 1).to(device);
        const std::array sources = {bytes, bytes.to(device), target};
        copy(target.slice(to, to + count), sources.at(way).slice(from, from + count));
        EXPECT_TRUE(same_bits(target, expected));
        EXPECT_TRUE(same_bits(target.slice(to, 63), expected.slice(to, 63)));
      }
    }
  }
  EXPECT_THAT(Array::zeros({3}, DType::uint8, device).to_vector<uint8_t>(), ElementsAre(0, 0, 0));
}

TEST_P(Arrays, CopyByIndexThroughAnyStrides) {
  for (const DType dtype : {DType::uint8, DType::int16, DType::float32, DType::int64}) {
    const Array table = vector_of(dtype, {0, 1, 2, 3, 4, 5}).to(device);
    const auto view = [&](int64_t first, const Shape& shape, const Shape& strides) {
      return Array::wrap(table.slice(first, 6).raw_data(), shape, dtype, device, strides);
    };
    EXPECT_TRUE(same_bits(view(0, {3, 2}, {1, 3}), vector_of(dtype, {0, 3, 1, 4, 2, 5}).reshape({3, 2})));
    EXPECT_TRUE(same_bits(view(5, {3}, {-2}), vector_of(dtype, {5, 3, 1})));
    EXPECT_TRUE(same_bits(view(1, {2, 1, 2}, {0, 9, 1}), vector_of(dtype, {1, 2, 1, 2}).reshape({2, 1, 2})));
    copy(view(4, {2}, {-3}), vector_of(dtype, {7, 8}));
    EXPECT_TRUE(same_bits(table, vector_of(dtype, {0, 8, 2, 3, 7, 5})));
  }
}

TEST_P(Arrays, TransposeInTiles) {
  const Array host = random_array({70, 3, 5, 131}, DType::int32, 1);
  const Array table = host.to(device);
  const Shape strides = {1, 131, 5 * 131, 15 * 131};
  const auto turned =
      Array::wrap(table.raw_data(), {131, 5, 3, 70}, DType::int32, device, strides).to_vector<int32_t>();
  for (int64_t i = 0; i < host.size(); ++i) {
    const int64_t from = i / 1050 + i / 210 % 5 * strides[1] + i / 70 % 3 * strides[2] + i % 70 * strides[3];
    ASSERT_EQ(turned[i], host.data<int32_t>()[from]) << i;
  }
}

TEST_P(Arrays, MayBeStridedInputsAndOutputs) {
  const Array table = vector_of(DType::int32, {1, 0, 2, 0, 3, 0}).to(device);
  const Array even = Array::wrap(table.raw_data(), {3}, DType::int32, device, {2});
  scan(even, {.out = even});
  EXPECT_THAT(table.to_vector<int32_t>(), ElementsAre(1, 0, 3, 0, 6, 0));
  EXPECT_EQ(sum(even).item<int64_t>(), 10);
}

TEST_P(Arrays, HaveViewsThatShareTheirElements) {
  const Array table = vector_of(DType::int32, {0, 1, 2, 3, 4, 5}).reshape({2, 3}).to(device);
  const auto elements = [](const Array& view) { return view.to_vector<int32_t>(); };
  EXPECT_THAT(elements(table.transpose()), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(elements(table.slice(0, 3, -1, 2)), ElementsAre(0, 2, 3, 5));
  EXPECT_THAT(elements(table.flip(1).slice(1, 2)), ElementsAre(5, 4, 3));
  EXPECT_THAT(elements(table.slice(2, 3, 1).broadcast_to({1, 2, 2})), ElementsAre(2, 2, 5, 5));
  EXPECT_EQ(table.broadcast_to({4, 2, 3}).moveaxis(0, -1).shape(), (Shape{2, 3, 4}));
  copy(table.transpose({1, 0}).slice(0, 1), vector_of(DType::int32, {7, 8}).reshape({1, 2}));
  EXPECT_THAT(elements(table), ElementsAre(7, 1, 2, 8, 4, 5));

  const Array totals = sum(table.broadcast_to({2, 2, 3}), {.axis = {2, 0}, .keepdims = true});
  EXPECT_EQ(totals.shape(), (Shape{1, 2, 1}));
  EXPECT_THAT(totals.to_vector<int64_t>(), ElementsAre(20, 34));
}

TEST(Shapes, ActAsVectorsOnBothSidesOfTheirInlineSize) {
  Shape shape;
  std::vector<int64_t> model;
  for (int64_t k = 0; k < 10; ++k) {
    shape.insert(shape.begin() + k / 2, k);
    model.insert(model.begin() + k / 2, k);
    ASSERT_EQ(Shape(shape), model);
  }
  for (int64_t k = 9; k >= 0; --k) {
    shape.erase(shape.begin() + k / 3);
    model.erase(model.begin() + k / 3);
    ASSERT_EQ(std::vector<int64_t>(shape), model);
  }
  EXPECT_EQ(broadcast_shapes({3, 1, 0}, {4, 1}), (Shape{3, 4, 0}));
  EXPECT_ERROR(broadcast_shapes({3, 2}, {3}), InvalidArgument, "(3, 2) and (3,) do not broadcast");
}

TEST(DTypes, PromoteAsInNumPy) {
  using enum DType;
  const std::array<DType, 3> rows[] = {{boolean, int8, int8},           {int8, uint8, int16},
                                       {int64, uint16, int64},          {int8, uint64, float64},
                                       {uint8, float16, float16},       {int16, float16, float32},
                                       {int32, float32, float64},       {int64, float16, float64},
                                       {int8, bfloat16, bfloat16},      {float16, bfloat16, float32},
                                       {bfloat16, float64, float64},    {int16, complex64, complex64},
                                       {uint32, complex64, complex128}, {float16, complex64, complex64},
                                       {float64, complex64, complex128}};
  for (const auto& [a, b, expected] : rows) {
    EXPECT_EQ(result_type(a, b), expected) << dtype_name(a) << " with " << dtype_name(b);
    EXPECT_EQ(result_type(b, a), expected);
  }
}

TEST(ArrayArguments, AreCheckedWithAReason) {
  const Array array = Array::zeros({2, 3}, DType::float32);
  EXPECT_ERROR(Array::empty({-1}, DType::int8), InvalidArgument, "negative extent");
  EXPECT_ERROR(Array::empty(Shape(33, 1), DType::int8), InvalidArgument, "at most 32 axes");
  EXPECT_ERROR(Array::empty({1}, DType::int8, "auto"), InvalidArgument, "cannot live on auto");
  EXPECT_ERROR(Array::wrap(static_cast<char*>(array.raw_data()) + 1, {1}, DType::int32), InvalidArgument,
               "multiple of 4");
  EXPECT_ERROR(array.data<double>(), InvalidArgument, "holds float32, not float64");
  EXPECT_ERROR(array.item<float>(), InvalidArgument, "6 elements");
  EXPECT_ERROR(array.reshape({4}), InvalidArgument, "do not fill");
  EXPECT_ERROR(array.slice(1, 3), InvalidArgument, "not within");
  EXPECT_ERROR(array.transpose({0}), InvalidArgument, "does not name all 2 axes");
  EXPECT_ERROR(array.broadcast_to({3}), InvalidArgument, "cannot shrink");
  EXPECT_ERROR(sum(array, {.axis = {1, -1}}), InvalidArgument, "axis 1 is named twice");
  EXPECT_ERROR(copy(array, array.reshape({6})), InvalidArgument, "of shape (6,)");
  EXPECT_ERROR(copy(array.reshape({6}).slice(0, 4), array.reshape({6}).slice(2, 6)), InvalidArgument,
               "overlap");
}

}  // namespace
}  // namespace isokern::testing
