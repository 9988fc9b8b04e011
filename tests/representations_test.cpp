#include <algorithm>
#include <numeric>
#include <random>

#include "ops/arrays/convert/convert.hpp"
#include "ops/events/plans.hpp"
#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/events.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

using events::Convention;
using events::Events;
using events::OutOfRange;
using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

/// The definition, for events that are all on the sensor.
Array model_voxels(const Events& stream, int bins, Convention convention, int64_t window) {
  const auto t = stream.t().to_vector<int64_t>();
  const auto x = stream.x().to_vector<uint16_t>();
  const auto y = stream.y().to_vector<uint16_t>();
  const auto p = stream.p().to_vector<int8_t>();
  const auto [width, height] = stream.sensor();
  const auto [oldest, newest] = std::ranges::minmax(t);
  const int64_t den = convention == Convention::eventcv ? window : std::max<int64_t>(newest - oldest, 1);
  const int64_t origin = convention == Convention::eventcv ? newest - window : oldest;
  std::vector<int64_t> sums(int64_t{bins + 2} * width * height);
  for (size_t i = 0; i < t.size(); ++i) {
    if (t[i] < origin) continue;
    const int64_t num = (t[i] - origin) * (convention == Convention::tonic ? bins : bins - 1);
    const int64_t sign = p[i] > 0 ? 1 : -1;
    sums[(num / den * height + y[i]) * width + x[i]] += sign * (den - num % den);
    sums[((num / den + 1) * height + y[i]) * width + x[i]] += sign * (num % den);
  }
  Array grid = Array::empty({bins, height, width}, DType::float32);
  std::transform(sums.begin(), sums.begin() + grid.size(), grid.data<float>(), [&](int64_t sum) {
    return static_cast<float>(static_cast<double>(sum) / static_cast<double>(den));
  });
  return grid;
}

void expect_surface(const Array& surface, const json& record) {
  const std::vector<float> values = surface.to_vector<float>();
  const auto middle = values.begin() + surface.size() / 2;
  const std::vector<double> sums = record["channel_sums"];
  EXPECT_NEAR(std::accumulate(values.begin(), middle, 0.0), sums[0], 1e-5 * sums[0]);
  EXPECT_NEAR(std::accumulate(middle, values.end(), 0.0), sums[1], 1e-5 * sums[1]);
  const json& crop = record["crop"];
  const Array expected = load_npy(data_folder() / "reference/events" / crop["file"].get<std::string>());
  const Array host = surface.to("cpu");
  float* corner = host.data<float>() + crop["y"].get<int64_t>() * host.shape()[2] + crop["x"].get<int64_t>();
  EXPECT_THAT(Array::wrap(corner, expected.shape(), DType::float32, {}, host.strides()).to_vector<float>(),
              Pointwise(FloatNear(1e-6), expected.to_vector<float>()));
}

class Representations : public DeviceTest {
 protected:
  void expect_model(const Events& host, int bins, Convention convention, int64_t window = 30'000) {
    const Array expected = model_voxels(host, bins, convention, window);
    const Events stream = host.to(device);
    for_each_simd_target(device, [&] {
      const Array grid =
          events::voxel_grid(stream, {.bins = bins, .window_us = window, .convention = convention});
      EXPECT_EQ(grid.device(), stream.device());
      EXPECT_TRUE(same_bits(grid, expected))
          << host.size() << " events, convention " << static_cast<int>(convention);
      Halves halves(stream);
      EXPECT_TRUE(
          same_bits(events::voxel_grid(halves, {.bins = bins, .window_us = window, .convention = convention}),
                    expected));
    });
  }
};
ISOKERN_ON_EVERY_DEVICE(Representations);

TEST_P(Representations, MatchTheSmallCases) {
  ISOKERN_NEEDS_DATA();
  const json cases = reference_json("events/small_cases.json");
  int checked = 0;
  for (const json& record : cases["representations"]) {
    SCOPED_TRACE(record["name"].get<std::string>() + ", " + record["op"].get<std::string>());
    const auto once = record["events"].get<Rows>();
    Rows rows;
    for (int repeat = 0; repeat < record["repeat"]; ++repeat)
      rows.insert(rows.end(), once.begin(), once.end());
    const Events stream = events_of(rows, {record["width"], record["height"]}).to(device);
    if (record.contains("error_index")) {
      EXPECT_ERROR(render(stream, record), InvalidArgument, "event " + record["error_index"].dump() + " ");
    } else {
      const DType dtype = parse_dtype(record["dtype"].get<std::string>());
      // The reference stores counts unsigned.
      const Array values = vector_of(dtype == DType::uint64 ? DType::int64 : dtype, record["values"]);
      const Array result = render(stream, record);
      if (record["op"].get<std::string>().ends_with("surface")) {
        EXPECT_THAT(result.to_vector<float>(), Pointwise(FloatNear(1e-6), values.to_vector<float>()));
      } else {
        EXPECT_TRUE(same_bits(result, values.reshape(record["shape"])));
      }
      ++checked;
    }
  }
  EXPECT_EQ(checked, 46);
}

TEST_P(Representations, MatchTheRealRecordings) {
  ISOKERN_NEEDS_DATA();
  const json reference = reference_json("events/representations.json");
  int checked = 0;
  for (const auto& [name, recording] : reference.items()) {
    events::Reader reader(data_folder() / "data/events" / name);
    const Events stream = reader.read_all().to(device);
    for (const json& record : recording["representations"]) {
      for (const auto& result : {render(stream, record), render(reader, record)}) {
        SCOPED_TRACE(name + record["op"].dump() + record["params"].dump());
        if (record.contains("sha256")) {
          EXPECT_EQ(sha256_of(result), record["sha256"].get<std::string>());
        } else {
          expect_surface(result, record);
        }
        ++checked;
      }
    }
  }
  EXPECT_EQ(checked, 84);
}

TEST_P(Representations, FollowTheDefinitionForAnySpan) {
  uint64_t seed = 0;
  for (const int64_t span :
       {int64_t{1}, int64_t{7}, int64_t{50'000}, int64_t{200'000'000}, int64_t{1} << 40}) {
    for (const Convention convention : {Convention::eventcv, Convention::e2vid, Convention::tonic}) {
      ++seed;
      const Events stream = detail::random_events(100'003, {61, 47}, span, seed);
      auto* t = stream.t().data<int64_t>();
      for (int64_t i = 0; i < stream.size(); ++i) t[i] += seed % 2 == 0 ? 1'605'537'493'718'345 : -span / 2;
      expect_model(stream, static_cast<int>(seed), convention, span / 2 + 1);
    }
  }
}

TEST_P(Representations, IgnoreTheOrderOfEvents) {
  const Events stream = detail::random_events(200'000, {100, 80}, 60'000, 1);
  auto* t = stream.t().data<int64_t>();
  // Extremes that a sample of the times would miss.
  t[77'777] = -500;
  t[99'999] = 61'000;
  expect_model(stream, 5, Convention::e2vid);
  std::reverse(t, t + stream.size());
  expect_model(stream, 9, Convention::eventcv);
  std::shuffle(t, t + stream.size(), std::minstd_rand());
  expect_model(stream, 3, Convention::tonic);
}

TEST_P(Representations, HoldMillionsOfEventsAndHotPixels) {
  for (const int64_t span : {40'000, 90'000'000}) {
    const Events stream = detail::random_events(5'000'001, {346, 260}, span, 2);
    auto* x = stream.x().data<uint16_t>();
    auto* y = stream.y().data<uint16_t>();
    auto* p = stream.p().data<int8_t>();
    for (int64_t i = 0; i < stream.size(); i += 2) {
      x[i] = 345;
      y[i] = i < 3'000'000 ? 0 : 255;
      p[i] = i < 3'000'000 ? -1 : 127;
    }
    expect_model(stream, 5, span == 40'000 ? Convention::eventcv : Convention::tonic);
    EXPECT_TRUE(same_bits(events::voxel_grid(stream, {.convention = Convention::e2vid}),
                          model_voxels(stream, 5, Convention::e2vid, 0)));
    EXPECT_TRUE(
        same_bits(events::polarity(stream.to(device)), events::polarity(stream, {.device = "serial"})));
    x[4'000'001] = x[4'900'000] = 346;
    EXPECT_ERROR(events::count(stream), InvalidArgument, "event 4000001 (x 346,");
    EXPECT_ERROR(events::voxel_grid(stream.to(device)), InvalidArgument, "event 4000001 (x 346,");
    EXPECT_EQ(sum(events::count(stream.to(device), {.out_of_range = OutOfRange::drop})).item<int64_t>(),
              4'999'999);
  }
}

TEST_P(Representations, OfShortWindowsHaveTheBitsOfAStream) {
  // The CPU lists so few events by tile, and sums those of a Source in whole planes.
  const std::array<std::pair<int64_t, int64_t>, 5> windows = {
      {{0, 1}, {700, 3}, {20'011, 50'000}, {20'011, 4'000'000}, {9000, 2'000'000'000}}};
  for (const auto& [count, span] : windows) {
    // Software adapters are slow to write grids of this size.
    if (device.kind() == DeviceKind::webgpu && span != 50'000) continue;
    const Events host = detail::random_events(count, {331, 250}, span, count);
    auto* t = host.t().data<int64_t>();
    auto* x = host.x().data<uint16_t>();
    auto* y = host.y().data<uint16_t>();
    for (int64_t i = 0; i < count; ++i) {
      // A crowded edge, with a hot pixel at its end whose sums pass 2^24 or 2^31.
      if (i % 4 != 0) y[i] = 249;
      if (i % 2 != 0) {
        x[i] = 330;
        host.p().data<int8_t>()[i] = 1;
      }
      if (i % 5000 == 600) x[i] = 331;
    }
    if (span == 4'000'000) std::shuffle(t, t + count, std::minstd_rand());
    const Events stream = host.to(device);
    for (json record : every_representation()) {
      record["params"]["out_of_range"] = "drop";
      json in_planes = record;
      in_planes["device"] = "serial";
      Halves halves(host);
      const Array expected = render(halves, in_planes);
      for_each_simd_target(
          device, [&] { EXPECT_TRUE(same_bits(render(stream, record), expected)) << record << span; });
    }
    const events::SurfaceOptions options{.out_of_range = OutOfRange::drop, .t_end = span};
    EXPECT_TRUE(same_bits(events::PartialGrid(events::averaged_time_surface, stream, options).result(),
                          events::averaged_time_surface(stream, options)));
    for (const DType dtype : {DType::int32, DType::float32, DType::float64}) {
      const Array counts = events::polarity(stream, {.dtype = dtype, .out_of_range = OutOfRange::drop});
      EXPECT_TRUE(same_bits(
          counts, detail::cast(events::polarity(host, {.out_of_range = OutOfRange::drop, .device = "serial"}),
                               dtype)));
    }
  }
}

TEST_P(Representations, TakePolaritiesInHalves) {
  const Array zeros = Array::zeros({5}, DType::int32, device);
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const Array p = detail::cast(vector_of(DType::float32, {1, -1, 0, -0.0, 0.001}), dtype).to(device);
    EXPECT_THAT(Events(zeros, zeros, zeros, p, {1, 1}).p().to_vector<int8_t>(), ElementsAre(1, 0, 0, 0, 1));
  }
}

TEST_P(Representations, TakeAnExplicitTimeRange) {
  const Events stream =
      events_of({{0, 0, 0, 1}, {10, 0, 0, 1}, {15, 0, 0, 0}, {30, 0, 0, 1}, {31, 0, 0, 1}}, {1, 1})
          .to(device);
  EXPECT_EQ(events::count(stream, {.dtype = DType::float32, .t_start = 10, .t_end = 30}).item<float>(), 2);
  EXPECT_THAT(events::voxel_grid(stream, {.bins = 2, .t_start = 10, .t_end = 30}).to_vector<float>(),
              ElementsAre(0.25F, -0.25F));
  EXPECT_THAT(events::voxel_grid(stream, {.bins = 2, .window_us = 20, .t_end = 20}).to_vector<float>(),
              ElementsAre(1.25F, -0.25F));
  std::string warning;
  const auto keep = [&](const std::string& text) { warning = text; };
  EXPECT_THAT(events::voxel_grid({stream, keep}, {.bins = 2, .t_start = 99}).to_vector<float>(),
              ElementsAre(0, 0));
  EXPECT_THAT(warning, ::testing::HasSubstr("from 0 to 31 us"));
}

TEST_P(Representations, ConvertColumnsWithoutWrapping) {
  const auto column = [&](DType dtype, const std::vector<double>& values) {
    return vector_of(dtype, values).to(device);
  };
  const Events stream(column(DType::uint32, {1, 2, 3, 4}), column(DType::int32, {0, 65536, -65536, 0}),
                      column(DType::int8, {0, 0, 0, 0}), column(DType::int8, {-1, 1, 1, 1}), {2, 1});
  EXPECT_ERROR(events::count(stream), InvalidArgument,
               "event 1 (x negative or above 65534, y 0) is off the 2x1 sensor");
  EXPECT_THAT(events::polarity(stream, {.out_of_range = OutOfRange::drop}).to_vector<int64_t>(),
              ElementsAre(1, 0, 1, 0));
}

TEST_P(Representations, ConvertEveryDtypeAsTheCpuDoes) {
  const Array noise = random_array({1001}, DType::uint64, 1);
  std::ranges::copy(std::array<uint64_t, 6>{0, 1, UINT64_MAX, 65535, 0x7FF0000000000000, 0x800000007F800000},
                    noise.data<uint64_t>());
  for (int code = 0; code <= static_cast<int>(DType::float64); ++code) {
    const Array any = Array::wrap(noise.raw_data(), {1001}, static_cast<DType>(code));
    const Array integers = detail::is_float(any.dtype()) ? noise : any;
    const Events expected(integers, integers, integers, any, {1, 1});
    const Array moved = integers.to(device);
    const Events stream(moved, moved, moved, any.to(device), {1, 1});
    EXPECT_TRUE(same_bits(stream.t(), expected.t()));
    EXPECT_TRUE(same_bits(stream.x(), expected.x()));
    EXPECT_TRUE(same_bits(stream.p(), expected.p()));
  }
  const Events stream = detail::random_events(9000, {5, 3}, 100, 1);
  for (const DType dtype : {DType::int32, DType::uint64, DType::float32, DType::float64})
    EXPECT_TRUE(same_bits(events::count(stream, {.dtype = dtype}),
                          events::count(stream, {.dtype = dtype, .device = "serial"})));
}

TEST_P(Representations, RoundEachQuotientTwice) {
  // One event in each pixel gives sums of every size, and some of these round otherwise if rounded once.
  for (const int64_t span : {int64_t{3}, (int64_t{1} << 28) - 1, (int64_t{1} << 31) - 1,
                             (int64_t{1} << 40) + 1, (int64_t{1} << 54) + 3}) {
    Rows rows = {{0, 0, 0, 1}, {span, 1, 0, 1}};
    for (int64_t x = 2; x < 400; ++x) {
      const uint64_t bits = detail::random_bits(span, x);
      const auto near_tie =
          static_cast<int64_t>(static_cast<long double>(bits >> 39 | 0x1000001) * 0x1p-25L * span);
      rows.push_back(
          {x % 2 == 0 ? near_tie : static_cast<int64_t>(bits >> bits % 64) & INT64_MAX, x, 0, x % 3});
      rows.back()[0] %= span;
    }
    expect_model(events_of(rows, {400, 1}), 2, Convention::e2vid);
  }
}

TEST_P(Representations, RefuseSpansThatCouldOverflow) {
  const Events extreme =
      events_of({{INT64_MIN, 0, 0, 1}, {0, 1, 0, 1}, {INT64_MAX, 0, 0, 1}}, {2, 1}).to(device);
  EXPECT_ERROR(events::voxel_grid(extreme, {.convention = Convention::e2vid}), InvalidArgument,
               "too long a time span");
  EXPECT_THAT(events::voxel_grid(extreme, {.bins = 1, .convention = Convention::eventcv}).to_vector<float>(),
              ElementsAre(1, 0));
  EXPECT_THAT(events::voxel_grid(extreme.slice(0, 1), {.bins = 2, .convention = Convention::eventcv})
                  .to_vector<float>(),
              ElementsAre(0, 0, 1, 0));
  const Events stray = events_of({{5, 0, 0, 1}, {INT64_MAX, 9, 0, 1}}, {1, 1}).to(device);
  EXPECT_THAT(events::voxel_grid(
                  stray, {.bins = 2, .convention = Convention::e2vid, .out_of_range = OutOfRange::drop})
                  .to_vector<float>(),
              ElementsAre(1, 0));
  EXPECT_ERROR(events::voxel_grid(detail::random_events(100, {1, 1}, 9, 1),
                                  {.bins = 1, .window_us = int64_t{1} << 60}),
               InvalidArgument, "could overflow");
}

TEST(RepresentationArguments, AreCheckedWithAReason) {
  const Events stream = events_of({{0, 0, 0, 1}}, {2, 2});
  const Array& one = stream.t();
  EXPECT_ERROR(events::voxel_grid(stream, {.bins = 0}), InvalidArgument, "bins must be from 1");
  EXPECT_ERROR(events::voxel_grid(stream, {.window_us = 0}), InvalidArgument, "at least 1 us");
  EXPECT_ERROR(events::count(stream, {.t_start = 2, .t_end = 1}), InvalidArgument,
               "t_start 2 is after t_end 1");
  EXPECT_ERROR(events::count(stream, {.dtype = DType::int16}), InvalidArgument, "32- or 64-bit");
  EXPECT_ERROR(events::count(stream, {.out = one}), InvalidArgument, "out must be int64 of shape (1, 2, 2)");
  EXPECT_ERROR(events::count(events_of({}, {65535, 65535})), InvalidArgument, "too large");
  EXPECT_ERROR(events_of({}, {0, 1}), InvalidArgument, "from 1 to 65535");
  EXPECT_ERROR(Events(one, one, one.slice(0, 0), one, {1, 1}), InvalidArgument, "t has 1 rows and y has 0");
  EXPECT_ERROR(Events(vector_of(DType::float64, {0.5}), one, one, one, {1, 1}), InvalidArgument,
               "integers (microseconds)");
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::complex64, DType::complex128}) {
    const std::string named = "not " + std::string(dtype_name(dtype));
    const Array odd = Array::zeros({1}, dtype);
    if (dtype == DType::complex64 || dtype == DType::complex128) {
      EXPECT_ERROR(events::count(stream, {.dtype = dtype}), InvalidArgument, named);
    }
    EXPECT_ERROR(Events(one, odd, one, one, {1, 1}), InvalidArgument, "x must be integers, " + named);
  }
  EXPECT_ERROR(events::write_png("unwritten.png", Array::zeros({1, 1, 1}, DType::complex64)), InvalidArgument,
               "must be real, not complex64");
  EXPECT_ERROR(Events(one, one, one, Array::zeros({1}, DType::complex64), {1, 1}), InvalidArgument,
               "p must be real");
}

TEST(RepresentationPlans, TellTheResultWithoutEventsAndFillIt) {
  using detail::RepresentationPlan;
  EXPECT_EQ(RepresentationPlan::stacked_histogram({{4, 3}, 7}, {.bins = 5}).result.shape,
            (Shape{7, 10, 3, 4}));
  const auto plan = RepresentationPlan::polarity({{2, 1}}, {.dtype = DType::int32});
  const Array output = Array::empty(plan.result.shape, plan.result.dtype);
  plan.run(events_of({{0, 1, 0, 1}, {5, 0, 0, 0}}, {2, 1}), {}, output);
  EXPECT_THAT(output.to_vector<int32_t>(), ElementsAre(0, 1, 1, 0));
}

}  // namespace
}  // namespace isokern::testing
