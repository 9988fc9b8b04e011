#include <cmath>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/reducers.hpp"

namespace isokern::testing {

using ::testing::ElementsAre;

class Policies : public DeviceTest {};
ISOKERN_ON(Policies, "serial", "cpu", "cuda");

struct OrderedSum : Sum<float> {
  static constexpr bool kCommutative = false;
};

struct AddChecksum {
  View<int64_t, 1> sums;

  template <class... Integers>
  ISOKERN_FUNCTION void operator()(Integers... indices) const {
    int64_t weighted = 0;
    int64_t weight = 0;
    ((weighted += ++weight * indices), ...);
    atomic_inc(&sums(0));
    atomic_add(&sums(1), weighted * weighted);
  }
};

template <int Rank>
void expect_checksum(const Device& device, const std::vector<std::string>& fields) {
  const auto indices = [&](size_t field) {
    Indices<Rank> numbers;
    std::ranges::copy(parse_numbers(fields[field]), numbers.values);
    return numbers;
  };
  for (int choice = 0; choice < 16; ++choice) {
    const auto order = [&](int bit) { return (choice & bit) != 0 ? Layout::left : Layout::right; };
    const Sharing sharing{(choice & 8) != 0 ? Schedule::dynamic : Schedule::fixed, choice % 3};
    const AddChecksum body{View<int64_t, 1>(device, 2)};
    parallel_for(
        MDRange<Rank>(device, indices(0), indices(1),
                      {(choice & 1) != 0 ? indices(2) : Indices<Rank>(), order(2), order(4), sharing}),
        body);
    EXPECT_THAT(Array(body.sums).to_vector<int64_t>(),
                ElementsAre(std::stoll(fields[3]), std::stoll(fields[4])))
        << choice;
  }
}

TEST_P(Policies, VisitEachPointOfTheReferenceRanges) {
  ISOKERN_NEEDS_DATA();
  const auto rows = reference_csv("dispatch/mdranges.csv");
  expect_checksum<1>(device, rows[0]);
  for (const int row : {1, 2, 3}) expect_checksum<2>(device, rows[row]);
  expect_checksum<3>(device, rows[4]);
  expect_checksum<6>(device, rows[5]);
}

ISOKERN_LOOP_TEST(Policies, AreNotLimitedByALaunchGrid) {
  const View<int, 2> visits(device, 70'001, 2);
  parallel_for(
      MDRange<2>(device, {}, visits.extents(), {.tile = {1, 1}}),
      ISOKERN_LAMBDA(int64_t i, int64_t j) { ++visits(i, j); });
  const View<uint8_t, 3> deep(device, 67, 250, 251);
  parallel_for(
      MDRange<3>(device, deep.extents()),
      ISOKERN_LAMBDA(int64_t i, int64_t j, int64_t k) { ++deep(i, j, k); });
  EXPECT_THAT(Array(deep).to_vector<uint8_t>(), ::testing::Each(1));
  const Range far = Range(device, INT64_MAX - 70'001, INT64_MAX).shared({Schedule::dynamic, 7});
  parallel_for(far, ISOKERN_LAMBDA(int64_t i) { ++visits(INT64_MAX - 1 - i, 0); });
  EXPECT_THAT(min(visits, {.axis = 0}).to_vector<int>(), ElementsAre(2, 1));
  EXPECT_THAT(max(visits, {.axis = 0}).to_vector<int>(), ElementsAre(2, 1));
}

ISOKERN_LOOP_TEST(Policies, ReduceAndScanInTheDocumentedOrder) {
  for (const int64_t count : {1, 2, 33, 255, 256, 513, 70'001, 1'000'003}) {
    const Array host = random_array({count}, DType::float32, count);
    const View<const float, 1> x(host.to(device));
    const auto add = ISOKERN_BODY((int64_t i, float& total) { total += x(i + 5); });
    const Range range(device, -5, count - 5);
    EXPECT_EQ(parallel_reduce(range, OrderedSum(), add), model_reduce(host, Op::sum).item<float>()) << count;
    std::vector<float> leaves;
    for (int64_t i = 0; i < count; ++i) {
      if (i % 256 < 32) leaves.push_back(0);
      leaves[i / 256 * 32 + i % 32] += host.data<float>()[i];
    }
    EXPECT_EQ(parallel_reduce(range, Sum<float>(), add),
              model_reduce(Array::from(leaves), Op::sum).item<float>())
        << count;

    const View<float, 1> before(device, count);
    const float last = parallel_scan(
        Range(device, 2, count + 2), Sum<float>(), ISOKERN_LAMBDA(int64_t i, float& total, bool is_final) {
          if (is_final) before(i - 2) = total;
          total += x(i - 2);
        });
    const Array expected = model_scan(host, {.exclusive = true});
    EXPECT_TRUE(same_bits(before, expected));
    EXPECT_EQ(last, expected.data<float>()[count - 1] + host.data<float>()[count - 1]);
  }
}

ISOKERN_LOOP_TEST(Policies, KeepTheOrderOfOperandsWhateverTheTile) {
  const MDRange<3> box(device, {-1, 0, 2}, {40, 33, 19}, {.tile = {7, 2, 3}, .point_order = Layout::left});
  std::vector<Affine::Value> prefixes = {{1, 0}};
  for (int64_t n = 0; n < static_cast<int64_t>(box.size()); ++n) {
    prefixes.push_back(prefixes.back());
    Affine().join(prefixes.back(), Affine::at(n));
  }

  const View<uint32_t, 0> offset(device);
  parallel_reduce(
      box, Affine(),
      ISOKERN_LAMBDA(int64_t i, int64_t j, int64_t k, Affine::Value& map) {
        Affine().join(map, Affine::at(((i + 1) * 33 + j) * 17 + k - 2));
      },
      offset);
  EXPECT_EQ(Array(offset).item<uint32_t>(), prefixes.back().offset);

  const View<uint32_t, 1> offsets(device, box.size());
  parallel_scan(
      box, Affine(), ISOKERN_LAMBDA(int64_t i, int64_t j, int64_t k, Affine::Value& map, bool is_final) {
        const int64_t n = ((i + 1) * 33 + j) * 17 + k - 2;
        Affine().join(map, Affine::at(n));
        if (is_final) offsets(n) = map.offset;
      });
  const auto found = Array(offsets).to_vector<uint32_t>();
  for (size_t n = 0; n < found.size(); ++n) ASSERT_EQ(found[n], prefixes[n + 1].offset) << n;
}

ISOKERN_LOOP_TEST(Policies, RunSeveralReducersInOnePass) {
  const auto reducers = std::tuple(Product<int>(), MaxLoc<float>(), MinLoc<float>(), MinMax<int16_t>(),
                                   LogicalAnd(), LogicalOr(), BitAnd<int>(), BitOr<int>());
  const auto body =
      ISOKERN_LAMBDA(int64_t i, int& product, Located<float>& greatest, Located<float>& least,
                     MinMax<int16_t>::Value& range, bool& all, bool& any, int& common, int& seen) {
    product *= i % 7 == 0 ? -2 : 1;
    MaxLoc<float>().join(greatest, {1, i});
    MinLoc<float>().join(least, {INFINITY, i});
    MinMax<int16_t>().join(range, {static_cast<int16_t>(i), static_cast<int16_t>(i)});
    all = all && i < 19;
    any = any || i == 3;
    common &= static_cast<int>(i) | 64;
    seen |= static_cast<int>(i);
  };
  const auto [product, greatest, least, range, all, any, common, seen] =
      parallel_reduce(Range(device, 20), reducers, body);
  EXPECT_THAT((std::vector<int64_t>{product, greatest.index, least.index, range.min, range.max, all, any,
                                    common, seen}),
              ElementsAre(-8, 0, 0, 0, 19, 0, 1, 64, 31));
  const auto of_nothing = parallel_reduce(Range(device, 0), reducers, body);
  EXPECT_EQ(std::get<0>(of_nothing), 1);
  EXPECT_EQ(std::get<2>(of_nothing).value, INFINITY);
}

ISOKERN_LOOP_TEST(Policies, SumExactly) {
  const Array host = random_array({400'001}, DType::float32, 1, 100);
  const View<const float, 1> x(host.to(device));
  EXPECT_EQ(parallel_reduce(
                Range(device, x.size()), ExactSum<float>(),
                ISOKERN_LAMBDA(int64_t i, ExactSum<float>::Value& total) { total += x(i); }),
            sum(host, {.exact = true, .device = "cpu"}).item<float>());
  EXPECT_EQ(parallel_reduce(
                Range(device, 4), ExactSum<double>(),
                ISOKERN_LAMBDA(int64_t i, ExactSum<double>::Value& total) {
                  total += i % 2 == 0 ? 1 : static_cast<double>(2 - i) * 1e100;
                }),
            2);
}

}  // namespace isokern::testing
