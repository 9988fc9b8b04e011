#include <algorithm>
#include <cmath>
#include <random>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/events.hpp"

namespace isokern::testing {
namespace {

using events::Events;
using ::testing::ElementsAre;

/// Time surfaces, histograms and masks against their definitions.
class Definitions : public DeviceTest {
 protected:
  /// The result of events in memory, once that of a stream has been found equal.
  Array rendered(const Rows& rows, events::Sensor sensor, const nlohmann::json& record) const {
    const Events stream = events_of(rows, sensor).to(device);
    Array result = render(stream, record);
    Halves halves(stream);
    for_each_simd_target(device, [&] { EXPECT_TRUE(same_bits(render(halves, record), result)) << record; });
    return result;
  }
};
ISOKERN_ON_EVERY_DEVICE(Definitions);

TEST_P(Definitions, SurfacesDecayWithinTheirBound) {
  constexpr int kPixels = 2000;
  for (const int64_t tau :
       {int64_t{1}, int64_t{777}, int64_t{30'000'001}, int64_t{90'000'000}, (int64_t{1} << 50) + 1}) {
    Rows rows = {{5, 0, 0, 1}};
    for (int64_t x = 1; x < kPixels; ++x) {
      const uint64_t bits = detail::random_bits(tau, x);
      rows.push_back({5 - static_cast<int64_t>(bits % (x % 2 == 0 ? 3 * tau : 110 * tau)), x, 0, 1});
    }
    const auto latest =
        rendered(rows, {kPixels, 1}, {{"op", "time_surface"}, {"params", {{"tau", tau}}}}).to_vector<float>();
    const auto mean =
        rendered(rows, {kPixels, 1}, {{"op", "averaged_time_surface"}, {"params", {{"tau", tau}}}})
            .to_vector<float>();
    for (int x = 0; x < kPixels; ++x) {
      const double exact = std::exp(static_cast<double>(rows[x][0] - 5) / static_cast<double>(tau));
      ASSERT_NEAR(latest[x], exact, 3e-7 * exact + 1.2e-38) << "tau " << tau << ", age " << 5 - rows[x][0];
      ASSERT_NEAR(mean[x], exact, 3e-7 * exact + 1e-9);
      ASSERT_EQ(latest[kPixels + x], 0);
    }
    EXPECT_EQ(latest[0], 1);
  }
}

TEST_P(Definitions, SurfacesTakeAnyTimes) {
  const Events extreme =
      events_of({{INT64_MIN, 0, 0, 1}, {INT64_MAX, 0, 0, 1}, {0, 0, 0, 0}}, {1, 1}).to(device);
  EXPECT_THAT(events::time_surface(extreme).to_vector<float>(), ElementsAre(1, 0));
  EXPECT_THAT(events::averaged_time_surface(extreme).to_vector<float>(), ElementsAre(0.5, 0));
  EXPECT_THAT(events::time_surface(extreme, {.tau_us = 10, .t_end = 10}).to_vector<float>(),
              ElementsAre(0, ::testing::FloatNear(0.36787944F, 1e-7F)));
  EXPECT_THAT(events::averaged_time_surface(events_of(Rows(70'000, {1, 0, 0, 0}), {1, 1}).to(device))
                  .to_vector<float>(),
              ElementsAre(0, 1));
}

TEST_P(Definitions, HistogramsBinInFloat32OrExactly) {
  constexpr int kPixels = 1500;
  for (const int64_t span : {int64_t{22}, int64_t{50'021}, int64_t{40'000'003}, (int64_t{1} << 45) + 7}) {
    const int bins = span == 22 ? 22 : 7;
    Rows rows = {{0, 0, 0, 0}, {span, 1, 0, 1}};
    for (int64_t x = 2; x < kPixels; ++x) {
      const int64_t near_edge = span * (x % (bins + 1)) / bins + (x / 8 % 9 - 4) * (1 + (span >> 26));
      rows.push_back({std::clamp<int64_t>(near_edge, 0, span), x, 0, x % 2});
    }
    for (const bool exact : {false, true}) {
      std::vector<uint8_t> expected(size_t{2} * bins * kPixels);
      for (const auto& [t, x, y, p] : rows) {
        const int64_t bin = exact ? t * bins / span
                                  : static_cast<int64_t>(static_cast<float>(t) / static_cast<float>(span) *
                                                         static_cast<float>(bins));
        expected[(p * bins + std::min<int64_t>(bin, bins - 1)) * kPixels + x] = 1;
      }
      const Array result = rendered(
          rows, {kPixels, 1}, {{"op", "stacked_histogram"}, {"params", {{"bins", bins}, {"exact", exact}}}});
      EXPECT_TRUE(result.to_vector<uint8_t>() == expected) << "span " << span << ", exact " << exact;
    }
  }
}

TEST_P(Definitions, BytesScaleToLargeCounts) {
  Rows rows;
  const std::array counts = {1, 255, 256, 1000, 4000};
  for (int x = 0; x < 5; ++x) rows.insert(rows.end(), counts.at(x), {0, x, 0, 1});
  EXPECT_THAT(
      rendered(rows, {6, 1}, {{"op", "count"}, {"params", {{"normalize", true}}}}).to_vector<uint8_t>(),
      ElementsAre(0, 16, 16, 64, 255, 0));
  // The percentile lies halfway from 1000 to 4000.
  EXPECT_THAT(rendered(rows, {6, 1}, {{"op", "count_mask"}, {"params", {{"pct", 87.5}}}})
                  .slice(0, 2)
                  .to_vector<uint8_t>(),
              ElementsAre(0, 26, 26, 102, 255, 0, 255, 255, 255, 255, 255, 0));
}

TEST_P(Definitions, NoneDependsOnTheOrderOfEvents) {
  Rows rows = rows_of(detail::random_events(60'001, {31, 17}, 20'000, 1));
  const Events sorted = events_of(rows, {31, 17});
  std::shuffle(rows.begin(), rows.end(), std::minstd_rand());
  for (nlohmann::json record : every_representation()) {
    const Array shuffled = rendered(rows, {31, 17}, record);
    record["device"] = "serial";
    EXPECT_TRUE(same_bits(shuffled, render(sorted, record))) << record;
  }
}

TEST(DefinitionArguments, AreCheckedWithAReason) {
  const Events stream = events_of({{0, 0, 0, 1}}, {2, 2});
  EXPECT_ERROR(events::time_surface(stream, {.tau_us = 0}), InvalidArgument, "tau must be at least 1 us");
  EXPECT_ERROR(events::count_mask(stream, {.pct = NAN}), InvalidArgument, "pct must be from 0 to 100");
  EXPECT_ERROR(events::count_mask(stream, {.pct = 100.5}), InvalidArgument, "pct must be from 0 to 100");
  EXPECT_ERROR(events::stacked_histogram(stream, {.cutoff = 256}), InvalidArgument,
               "cutoff must be from 1 to 255");
  EXPECT_ERROR(events::stacked_histogram(stream, {.bins = 0}), InvalidArgument, "bins must be from 1");
}

}  // namespace
}  // namespace isokern::testing
