#include <complex>
#include <numeric>
#include <sstream>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace isokern::testing {

using ::testing::ElementsAre;

class Views : public DeviceTest {};
ISOKERN_ON_EVERY_DEVICE(Views);

class ViewsInLoops : public DeviceTest {};
ISOKERN_ON(ViewsInLoops, "serial", "cpu", "cuda");

template <class V>
auto values_of(const V& view) {
  return Array(view).to_vector<std::remove_const_t<typename V::Element>>();
}

/// Each element holds its own offset.
template <int Rank, Layout L = Layout::right>
View<int64_t, Rank, L> numbered(const Device& device, const Indices<Rank>& extents) {
  const View<int64_t, Rank, L> host(Device(), extents, {.label = "numbered"});
  std::iota(host.data(), host.data() + host.size(), 0);
  return create_mirror_view_and_copy(host, device);
}

template <class V>
void expect_reference(const V& part, const std::vector<std::string>& fields) {
  SCOPED_TRACE(fields[1] + " " + fields[2]);
  std::vector<double> extents;
  std::vector<double> strides;
  for (int axis = 0; axis != V::kRank; ++axis) {
    extents.push_back(static_cast<double>(part.extent(axis)));
    if (part.size() > 0) strides.push_back(static_cast<double>(part.stride(axis)));
  }
  EXPECT_EQ(extents, parse_numbers(fields[3]));
  EXPECT_EQ(strides, parse_numbers(fields[4]));
  EXPECT_EQ(part.span(), std::stoll(fields[5]));
  EXPECT_THAT(values_of(part),
              ::testing::ElementsAreArray(parse_numbers(fields.size() > 6 ? fields[6] : "")));
}

template <Layout L>
void expect_reference_subviews(const Device& device, const std::vector<std::string>* rows) {
  const auto parent = numbered<3, L>(device, {3, 4, 5});
  expect_reference(subview(parent, 1, All{}, All{}), rows[0]);
  expect_reference(subview(parent, All{}, 2, Slice{1, 4}), rows[1]);
  expect_reference(subview(parent, Slice{1, 3}, Slice{1, 3}, 4), rows[2]);
  expect_reference(subview(parent, 2, 3, 4), rows[3]);
  expect_reference(subview(parent, All{}, Slice{4, 4}, All{}), rows[4]);
  expect_reference(subview(numbered<4, L>(device, {2, 3, 2, 3}), All{}, Slice{1, 3}, 1, Slice{0, 2}),
                   rows[5]);
}

TEST_P(Views, HaveTheReferenceSubviews) {
  ISOKERN_NEEDS_DATA();
  const auto rows = reference_csv("dispatch/subviews.csv");
  expect_reference_subviews<Layout::right>(device, rows.data());
  expect_reference_subviews<Layout::left>(device, rows.data() + 6);
  static_assert(decltype(subview(View<int, 3>(), 1, Slice{}, All{}))::kLayout == Layout::right);
  static_assert(decltype(subview(View<int, 2, Layout::left>(), All{}, 1))::kLayout == Layout::left);
  static_assert(decltype(subview(View<int, 2>(), All{}, 1))::kLayout == Layout::stride);
  static_assert(!std::is_convertible_v<View<const int, 1>, View<int, 1>>);
}

TEST_P(Views, CopyByIndexBetweenLayoutsAndDevices) {
  const View<int64_t, 2, Layout::left> turned(device, 2, 3);
  EXPECT_THAT(values_of(turned), ::testing::Each(0));
  deep_copy(turned, numbered<2>(Device(), {2, 3}));
  const View<int64_t, 2, Layout::stride> gapped(Device(), {2, 3}, {1, 5}, {});
  deep_copy(gapped, View<const int64_t, 2, Layout::stride>(turned));
  EXPECT_THAT(values_of(gapped), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_EQ(gapped.data()[6], 4);
  EXPECT_TRUE(turned.span_is_contiguous());
  EXPECT_FALSE(gapped.span_is_contiguous());
  deep_copy(View<float, 8>(device, 1, 2, 1, 0, 1, 2, 1, 2),
            View<float, 8, Layout::left>(Device(), 1, 2, 1, 0, 1, 2, 1, 2));

  deep_copy(subview(turned, All{}, 1), 9);
  int64_t corner = 0;
  deep_copy(corner, subview(turned, 1, 1));
  EXPECT_EQ(corner, 9);
  const Stream stream(device);
  deep_copy(stream, subview(turned, 0, All{}), subview(turned, 1, All{}));
  stream.synchronize();
  EXPECT_THAT(values_of(turned), ElementsAre(3, 9, 5, 3, 9, 5));
}

static_assert(!std::is_constructible_v<View<float, 1>, View<const float, 1>>);
static_assert(!std::is_constructible_v<View<float, 2>, View<float, 1>>);
static_assert(std::is_convertible_v<View<std::complex<float>, 1>, Array>);

TEST_P(Views, TakeAFillButNoCopyWhereElementsRepeat) {
  const View<int, 2, Layout::stride> repeating(device, {2, 3}, {0, 1}, {});
  deep_copy(repeating, 4);
  EXPECT_THAT(values_of(repeating), ElementsAre(4, 4, 4, 4, 4, 4));
  EXPECT_ERROR(deep_copy(repeating, View<int, 2>(device, 2, 3)), InvalidArgument, "more than once");
}

TEST_P(Views, AreReadyForAnyStream) {
  const Array busy = Array::zeros({1 << 22}, DType::int32, device);
  const Stream stream(device);
  for (int repeat = 0; repeat < 8; ++repeat) scan(busy, {.out = busy});
  const View<int, 1> fresh(device, 2);
  deep_copy(stream, fresh, 7);
  stream.synchronize();
  EXPECT_THAT(values_of(fresh), ElementsAre(7, 7));
}

TEST_P(Views, HoldStructs) {
  struct Pixel {
    uint8_t red, green, blue;
  };
  const View<Pixel, 2> image(device, 3, 5);
  deep_copy(subview(image, All{}, Slice{1, 4}), {1, 2, 3});
  const auto host = create_mirror_view_and_copy(image);
  EXPECT_EQ(host(2, 3).blue, 3);
  EXPECT_EQ(host(2, 4).red, 0);
}

TEST_P(Views, ShareTheirElementsWithArrays) {
  const auto column = subview(numbered<2>(device, {3, 2}), All{}, 1);
  EXPECT_EQ(sum(column).item<int64_t>(), 9);
  scan(column, {.out = column});
  const View<const int64_t, 1, Layout::stride> again{Array(column)};
  EXPECT_EQ(again.data(), column.data());
  EXPECT_THAT(values_of(again), ElementsAre(1, 4, 9));
  EXPECT_EQ(create_mirror_view(column).data() == column.data(), !device.is_gpu());
  EXPECT_NE(create_mirror(column).data(), column.data());
  EXPECT_ERROR((View<int64_t, 1>(Array(column))), InvalidArgument, "use Layout::stride");
  EXPECT_ERROR((View<float, 1>(Array(column))), InvalidArgument, "cannot hold an array of int64");
}

TEST(ViewArguments, AreCheckedWithAReason) {
  const auto table = numbered<2>(Device(), {4, 4});
  EXPECT_ERROR(subview(table, 4, All{}), InvalidArgument,
               "view \"numbered\": index 4 of axis 0 is outside its extent 4");
  EXPECT_ERROR(subview(table, 0, Slice{3, 2}), InvalidArgument, "the slice 3 to 2 of axis 1");
  EXPECT_ERROR(deep_copy(subview(table, 1, All{}), subview(table, All{}, 2)), InvalidArgument, "overlap");
  EXPECT_ERROR(deep_copy(table, View<int64_t, 2>(Device(), 4, 3)), InvalidArgument, "has extents (4, 3)");
  EXPECT_ERROR((View<int, 1>(Device(), -1)), InvalidArgument, "negative");
  EXPECT_ERROR((View<int, 1>(Device("auto"), 1)), InvalidArgument, "cannot live on auto");
  EXPECT_ERROR((View<int, 2>(Device(), int64_t{1} << 40, int64_t{1} << 40)), OutOfMemory, "too large");
  EXPECT_ERROR((View<int, 1>::wrap(nullptr, 3)), InvalidArgument, "null pointer");
}

TEST(ViewOverlap, IsRefusedExactlyWhereElementsAreShared) {
  std::vector<int> memory(100);
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    const auto draw = [&, k = 0](int below) mutable {
      return static_cast<int64_t>(detail::random_bits(seed, k++) % below);
    };
    auto next = draw;
    const Indices<2> extents{1 + next(3), 1 + next(3)};
    using Strided = View<int, 2, Layout::stride>;
    const Strided to = Strided::wrap(memory.data() + next(20), extents, {7 + next(9), 1 + next(2)}, {});
    const Strided from = Strided::wrap(memory.data() + next(20), extents, {next(9), next(9)}, {});
    bool shared = false;
    bool same = true;
    for (int64_t a = 0; a < to.size(); ++a) {
      const auto at = [&](const Strided& view, int64_t n) { return &view(n / extents[1], n % extents[1]); };
      same &= at(to, a) == at(from, a);
      for (int64_t b = 0; b < to.size(); ++b) shared |= at(to, a) == at(from, b);
    }
    if (shared && !same) {
      EXPECT_THROW(deep_copy(to, from), InvalidArgument) << seed;
    } else {
      EXPECT_NO_THROW(deep_copy(to, from)) << seed;
    }
  }
}

ISOKERN_LOOP_TEST(ViewsInLoops, AreIndexedAndCutInTheBody) {
  const auto table = numbered<3, Layout::left>(device, {4, 3, 2});
  const View<int64_t, 1> picked(device, 4);
  parallel_for(Range(device, 4), ISOKERN_LAMBDA(int64_t i) { picked(i) = subview(table, i, All{}, 1)(2); });
  EXPECT_THAT(values_of(picked), ElementsAre(20, 21, 22, 23));
}

ISOKERN_LOOP_TEST(ViewsInLoops, MustBeOnTheLoopsDevice) {
  for (const DeviceInfo& info : devices()) {
    const View<int, 1> far(Device(info.name), {1}, {.label = "far"});
    if (detail::shares_memory(far.device(), device)) continue;
    const auto body = ISOKERN_LAMBDA(int64_t i) { far(i) = 1; };
    EXPECT_ERROR(parallel_for(Range(device, 1), body), InvalidArgument,
                 "captures the view \"far\", which is on " + far.device().name());
  }
}

ISOKERN_LOOP_TEST(ViewsInLoops, TakeAtomics) {
  const View<int64_t, 1> wide(device, 6);
  const View<uint32_t, 1> narrow(device, 4);
  const View<float, 1> real(device, 2);
  deep_copy(narrow, 0xFFU);
  parallel_for(
      Range(device, 10'000), ISOKERN_LAMBDA(int64_t i) {
        atomic_add(&wide(0), i);
        atomic_min(&wide(1), 5000 - i);
        atomic_max(&wide(2), i % 77);
        atomic_add(&wide(3), atomic_fetch_inc(&wide(4)) - atomic_dec_fetch(&wide(5)));
        atomic_xor(&narrow(0), 1U << i % 32);
        atomic_and(&narrow(1), ~(1U << i % 4));
        atomic_or(&narrow(2), 0x100U << i % 2);
        atomic_mul(&narrow(3), i < 20 ? 2 : 1);
        atomic_sub(&real(0), 0.5F);
        atomic_max(&real(1), static_cast<float>(i));
      });
  EXPECT_THAT(values_of(wide), ElementsAre(49'995'000, -4999, 76, 100'000'000, 10'000, -10'000));
  EXPECT_THAT(values_of(narrow), ElementsAre(0xFF00, 0xF0, 0x3FF, 0xFFU << 20));
  EXPECT_THAT(values_of(real), ElementsAre(-5000, 9999));

  const View<int, 1> steps(device, 9);
  parallel_for(
      Range(device, 1), ISOKERN_LAMBDA(int64_t) {
        int* cell = &steps(0);
        atomic_store(cell, 100);
        steps(1) = atomic_div_fetch(cell, -3);
        steps(2) = atomic_mod_fetch(cell, 7);
        steps(3) = atomic_nand_fetch(cell, 6);
        steps(4) = atomic_lshift_fetch(cell, 4);
        steps(5) = atomic_rshift_fetch(cell, 2);
        steps(6) = atomic_compare_exchange(cell, 1, 2);
        steps(7) = atomic_compare_exchange(cell, -12, 8) + atomic_load(cell);
        steps(8) = atomic_exchange(cell, 5);
      });
  EXPECT_THAT(values_of(steps), ElementsAre(5, -33, -5, -3, -48, -12, -12, -4, 8));
}

}  // namespace isokern::testing
