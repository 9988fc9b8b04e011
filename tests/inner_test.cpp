#include <cstring>
#include <limits>

#include "ops/arrays/convert/convert.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/limits.hpp"

namespace isokern::testing {
namespace {

using ::testing::ElementsAre;

/// The elements of a host array in C order, found one by one.
Array packed_by_hand(const Array& view) {
  const Array packed = Array::empty(view.shape(), view.dtype());
  const int64_t bytes = itemsize(view.dtype());
  const Shape strides = view.strides();
  for (int64_t i = 0; i < view.size(); ++i) {
    int64_t offset = 0;
    for (int64_t axis = view.rank() - 1, rest = i; axis >= 0; rest /= view.shape()[axis--])
      offset += rest % view.shape()[axis] * strides[axis];
    std::memcpy(static_cast<char*>(packed.raw_data()) + i * bytes,
                static_cast<const char*>(view.raw_data()) + offset * bytes, bytes);
  }
  return packed;
}

class InnerSteps : public DeviceTest {};
ISOKERN_ON_EVERY_DEVICE(InnerSteps);

TEST_P(InnerSteps, CopyAnyBitsInAnyOrderOfAxes) {
  struct Case {
    DType dtype;
    Shape shape;
    Shape axes;
  };
  const Case cases[] = {{DType::float32, {37'003, 61}, {1, 0}},
                        {DType::int32, {210'003, 5}, {1, 0}},
                        {DType::float16, {3, 640, 576}, {2, 0, 1}},
                        {DType::uint8, {601, 599, 3}, {1, 0, 2}},
                        {DType::complex128, {731, 733}, {1, 0}},
                        {DType::complex64, {9, 2, 3, 2, 2, 3, 2, 5}, {7, 6, 5, 4, 3, 2, 1, 0}}};
  for (const auto& [dtype, shape, axes] : cases) {
    const Array bytes = random_array({Array::empty(shape, dtype).size_bytes()}, DType::uint8, 1);
    const Array there = bytes.to(device);
    const auto view = [&, dtype = dtype, shape = shape, axes = axes](const Array& memory) {
      return Array::wrap(memory.raw_data(), shape, dtype, memory.device()).transpose(axes).flip(0);
    };
    EXPECT_EQ(digest(view(there).contiguous()), digest(packed_by_hand(view(bytes)))) << dtype_name(dtype);
  }
}

TEST(InnerStepsOnHost, CopyComplexNumbersThatAreAlignedAsTheirParts) {
  const Array parts = vector_of(DType::float32, {0, 1, 2, 3, 4});
  const Array pairs = Array::wrap(parts.data<float>() + 1, {2}, DType::complex64).flip(0).contiguous();
  EXPECT_THAT(Array::wrap(pairs.raw_data(), {4}, DType::float32).to_vector<float>(), ElementsAre(3, 4, 1, 2));
}

TEST_P(InnerSteps, ConvertViews) {
  const Array words = Array::from<int32_t>({INT32_MIN, -129, 5, 300, (1 << 24) + 1}).to(device).flip(0);
  EXPECT_THAT(detail::cast(words, DType::int8).to_vector<int8_t>(), ElementsAre(1, 44, 5, 127, 0));
  EXPECT_THAT(detail::cast(words, DType::int8, true).to_vector<int8_t>(),
              ElementsAre(127, 127, 5, -128, -128));
  EXPECT_THAT(detail::nonzero_flags(words.slice(3, 5)).to_vector<uint8_t>(), ElementsAre(1, 1));
  EXPECT_THAT(detail::widened(words).to_vector<double>(),
              ElementsAre((1 << 24) + 1, 300, 5, -129, INT32_MIN));
}

TEST_P(InnerSteps, StoreTheColumnsOfEvents) {
  using Real = std::numeric_limits<double>;
  const Array t = Array::from<uint64_t>({0, 1, INT64_MAX, UINT64_MAX}).to(device);
  const Array x = Array::from<int64_t>({-1, 7, 65536, int64_t{1} << 32}).to(device);
  const Array p =
      Array::from<double>({Real::denorm_min(), Real::quiet_NaN(), Real::infinity(), -1}).to(device);
  const events::Events stream(t, x, x, p, {8, 8});
  EXPECT_THAT(stream.t().to_vector<int64_t>(), ElementsAre(0, 1, INT64_MAX, INT64_MAX));
  EXPECT_THAT(stream.x().to_vector<uint16_t>(), ElementsAre(65535, 7, 65535, 65535));
  EXPECT_THAT(stream.p().to_vector<int8_t>(), ElementsAre(1, 0, 1, 0));
}

TEST_P(InnerSteps, NeitherChooseNorRecordADevice) {
  const Array table = random_array({5, 3}, DType::int32, 1).to(device);
  const events::Events stream = detail::random_events(100, {4, 4}, 1000, 1).to(device);
  sum(Array::zeros({1}, DType::int32), {.device = "serial"});
  set_default_device(std::nullopt);
  const ScopedVariable unusable("ISOKERN_DEVICE", "none of them");
  EXPECT_EQ(table.transpose().contiguous().device(), table.device());
  EXPECT_EQ(detail::nonzero_flags(table).device(), table.device());
  EXPECT_EQ(events::windows(stream, {.span_us = 500}).rows()[1], (events::Rows{50, 100}));
  EXPECT_EQ(last_device(), Device("serial"));
}

class FlushingDevice : public PretendingDevice {
 protected:
  void change(Limits& limits) const override { limits.keeps_subnormals = false; }
};
ISOKERN_ON(FlushingDevice, "opencl");

TEST_P(FlushingDevice, WidensSubnormalHalves) {
  const Array half = detail::cast(vector_of(DType::float32, {0x1p-24}), DType::float16).to(device);
  EXPECT_EQ(detail::narrowed(half).item<float>(), 0x1p-24F);
}

}  // namespace
}  // namespace isokern::testing
