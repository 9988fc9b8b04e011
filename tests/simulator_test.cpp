#include <Random123/philox.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "math/dialect.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/events.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

using events::SimulatorOptions;
using nlohmann::json;
using Times = std::vector<int64_t>;

const SimulatorOptions kIdeal{
    .sigma = 0, .refractory_us = 0, .cutoff_hz = 0, .leak_hz = 0, .shot_hz = 0, .steps = 1};

/// Frames of one grey each.
Array greys(const std::vector<float>& levels, int64_t height, int64_t width) {
  std::vector<float> values;
  for (const float level : levels) values.insert(values.end(), height * width, level);
  return Array::from(values).reshape({std::ssize(levels), height, width});
}

Rows by_pixel(Rows rows) {
  std::ranges::sort(rows, {}, [](const auto& row) { return std::tuple(row[2], row[1], row[0], row[3]); });
  return rows;
}

class Simulation : public DeviceTest {};
ISOKERN_ON_EVERY_DEVICE(Simulation);

TEST_P(Simulation, TakesFramesOfHalvesAtTheirValues) {
  const Array frames = greys({0.25F, 0.75F}, 2, 5).to(device);
  const Rows expected = rows_of(events::simulate(frames, Times{0, 1000}, kIdeal));
  ASSERT_FALSE(expected.empty());
  for (const DType dtype : {DType::float16, DType::bfloat16})
    EXPECT_EQ(rows_of(events::simulate(detail::cast(frames, dtype), Times{0, 1000}, kIdeal)), expected);
}

TEST_P(Simulation, MatchesTheReference) {
  ISOKERN_NEEDS_DATA();
  const json reference = reference_json("events/simulator.json");
  const auto folder = data_folder() / "reference/events";
  const Array frames = load_npy(folder / reference["frames"].get<std::string>()).to(device);
  for (const json& record : reference["cases"]) {
    const json& params = record["params"];
    const SimulatorOptions options{
        params["pos"],
        params["neg"],
        params["sigma"],
        params["refractory"],
        params["cutoff"],
        params["leak"],
        params["shot"],
        params["steps"].is_number() ? std::optional(params["steps"].get<int>()) : std::nullopt};
    const Rows rows = by_pixel(rows_of(events::simulate(frames, reference["times"].get<Times>(), options)));
    const Rows expected = by_pixel(rows_of(events::read(folder / record["events_file"].get<std::string>())));
    ASSERT_EQ(rows.size(), record["events"].get<size_t>()) << params;
    for (size_t i = 0; i < rows.size(); ++i) {
      ASSERT_LE(std::abs(rows[i][0] - expected[i][0]), 1) << params;
      ASSERT_TRUE(std::equal(rows[i].begin() + 1, rows[i].end(), expected[i].begin() + 1)) << params;
    }
  }
}

TEST_P(Simulation, SpreadsAHardCutAndKeepsNegativeTimes) {
  const Rows rows = rows_of(events::simulate(greys({-1, 2}, 1, 1), Times{-1000, 0}, kIdeal));
  ASSERT_EQ(rows.size(), 27U);
  for (int k = 0; k < 27; ++k)
    EXPECT_EQ(rows[k],
              (std::array<int64_t, 4>{-1000 + static_cast<int>(200.0 * (k + 1) / std::log(255.0)), 0, 0, 1}));
}

TEST_P(Simulation, GivesOneSortedStreamForASeed) {
  const Array frames = random_array({4, 23, 37, 3}, DType::uint8, 1);
  const Times times = {4'294'960'000, 4'294'990'000, 4'294'990'000, 4'294'990'040};
  SimulatorOptions options{.refractory_us = 0, .shot_hz = 3000, .seed = (uint64_t{1} << 40) + 5};
  events::Simulator simulator(options);
  Rows rows;
  for (int64_t frame = 0; frame < 4; ++frame) {
    const Rows part =
        rows_of(simulator.process(frames.slice(frame, frame + 1).reshape({23, 37, 3}), times[frame]));
    EXPECT_TRUE(std::ranges::is_sorted(
        part, {}, [](const auto& row) { return std::tuple(row[0], row[2], row[1], row[3]); }));
    rows.insert(rows.end(), part.begin(), part.end());
  }
  for_each_simd_target(device,
                       [&] { EXPECT_TRUE(rows_of(events::simulate(frames, times, options)) == rows); });
  options.device = "serial";
  const Rows on_cpu = rows_of(events::simulate(frames, times, options));
  EXPECT_NEAR(rows.size(), on_cpu.size(), 0.001 * static_cast<double>(on_cpu.size()));
  EXPECT_TRUE(device.kind() == DeviceKind::webgpu || rows == on_cpu);
  options.seed = 5;
  EXPECT_FALSE(rows_of(events::simulate(frames, times, options)) == on_cpu);
}

TEST_P(Simulation, HasNoiseAtTheGivenRates) {
  constexpr int kPixels = 100 * 100;
  SimulatorOptions options = kIdeal;
  options.steps = 20;
  // These rates take the series and the exponential.
  for (const float shot : {2.0F, 30.0F}) {
    options.shot_hz = shot;
    const Array counts =
        events::polarity(events::simulate(greys({0.4F, 0.4F}, 100, 100), Times{0, 1'000'000}, options));
    const double chance = 1 - std::exp(-shot * 0.7 * 0.05 / 2);
    const double expected = 20 * kPixels * chance;
    EXPECT_NEAR(sum(counts.slice(0, 1)).item<int64_t>(), expected, 4 * std::sqrt(expected));
    // An OFF event that is drawn before its step's ON event falls in that one's refractory time.
    EXPECT_NEAR(sum(counts.slice(1, 2)).item<int64_t>(), expected * (1 - chance / 2),
                4 * std::sqrt(expected));
  }
  options.shot_hz = 0;
  options.leak_hz = 5.5F;
  EXPECT_EQ(events::simulate(greys({0.4F, 0.4F}, 3, 3), Times{0, 1'000'000}, options).size(), 5 * 9);

  options = kIdeal;
  options.sigma = 0.03F;
  std::vector<double> thresholds(kPixels);
  for (const auto& [t, x, y, p] :
       rows_of(events::simulate(greys({0, 1}, 100, 100), Times{0, 1'000'000}, options))) {
    if (thresholds[100 * y + x] == 0)
      thresholds[100 * y + x] = static_cast<double>(t) / 1e6 * std::log(255.0) - 0.2;
  }
  EXPECT_NEAR(std::accumulate(thresholds.begin(), thresholds.end(), 0.0) / kPixels, 0, 0.001);
  EXPECT_NEAR(
      std::sqrt(std::inner_product(thresholds.begin(), thresholds.end(), thresholds.begin(), 0.0) / kPixels),
      0.03, 0.001);
}

TEST_P(Simulation, RefusesAFrameAndGoesOn) {
  events::Simulator simulator(kIdeal);
  const auto frame = [](float level, int64_t width = 2) {
    return greys({level}, 1, width).reshape({1, width});
  };
  simulator.process(frame(0), 10);
  EXPECT_ERROR(simulator.process(Array::from<float>({0.5F, -NAN}).reshape({1, 2}), 20), InvalidArgument,
               "frame 1 has NaN at x 1, y 0");
  EXPECT_ERROR(simulator.process(frame(1), 9), InvalidArgument, "frame 1 steps back in time");
  EXPECT_ERROR(simulator.process(frame(1, 3), 20), InvalidArgument, "is 3x1, and the first was 2x1");
  EXPECT_ERROR(simulator.process(frame(1), int64_t{1} << 40), InvalidArgument, "the limit is");
  EXPECT_ERROR(simulator.process(Array::zeros({1, 2}, DType::int32), 20), InvalidArgument, "not int32");
  EXPECT_EQ(simulator.process(frame(1), 1000).size(), 2 * 27);
  EXPECT_ERROR(events::Simulator({.pos = 0}), InvalidArgument, "pos must be from 0.001");
  EXPECT_ERROR(events::simulate(greys({0, 1}, 1, 1), Times{0}), InvalidArgument, "2 frames and 1 times");
}

TEST(SharedMathematics, PhiloxIsRandom123s) {
  for (uint64_t k = 0; k < 100; ++k) {
    const auto word = [&](uint64_t index) { return static_cast<uint32_t>(detail::random_bits(k, index)); };
    const auto ours = detail::dialect::philox({word(0), word(1), word(2), word(3)}, word(4), word(5));
    EXPECT_THAT(r123::Philox4x32()({{word(0), word(1), word(2), word(3)}}, {{word(4), word(5)}}).v,
                ::testing::ElementsAre(ours.x, ours.y, ours.z, ours.w));
  }
}

TEST(SharedMathematics, TheLogarithmOfALevelIsWithinOnePlace) {
  for (uint32_t bits = 0x41A00000; bits <= 0x437F0000; bits += 101) {
    const auto value = std::bit_cast<float>(bits);
    const double exact = std::log(static_cast<double>(value));
    ASSERT_NEAR(detail::dialect::natural_log(value), exact, 0.7 * (exact < 4 ? 0x1p-22 : 0x1p-21)) << value;
  }
}

}  // namespace
}  // namespace isokern::testing
