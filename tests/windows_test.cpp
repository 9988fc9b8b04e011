#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/events.hpp"
#include "support/files.hpp"

namespace isokern::testing {
namespace {

using events::Batch;
using events::Events;
using events::WindowOptions;
using nlohmann::json;
using Cuts = std::vector<std::array<int64_t, 2>>;
using Times = std::vector<int64_t>;

Events at_times(const Times& times) {
  Rows rows;
  for (const int64_t t : times) rows.push_back({t, 0, 0, 1});
  return events_of(rows, {1, 1});
}

Cuts cuts_of(const Batch& batch) {
  Cuts cuts;
  for (const auto& [begin, end] : batch.rows()) cuts.push_back({begin, end});
  return cuts;
}

WindowOptions options_of(const json& params) {
  const auto get = [&](const char* key) {
    return params.contains(key) ? std::optional(params[key].get<int64_t>()) : std::nullopt;
  };
  return {.span_us = get("span"), .step_us = get("step"), .start_us = get("start"), .count = get("count")};
}

class Windows : public DeviceTest {
 protected:
  Cuts cut(const Times& times, const WindowOptions& options) const {
    return cuts_of(events::windows(at_times(times).to(device), options));
  }

  static void expect_single_calls(const Batch& batch, json record) {
    const Array all = render(batch, record).to("cpu");
    ASSERT_EQ(all.shape()[0], batch.size());
    record["device"] = "serial";
    for (int64_t item = 0; item < batch.size(); ++item) {
      const Array alone = render(batch[item].to("cpu"), record);
      ASSERT_TRUE(same_bits(all.slice(item, item + 1).reshape(alone.shape()), alone))
          << record << " item " << item;
    }
  }
};
ISOKERN_ON_EVERY_DEVICE(Windows);

TEST_P(Windows, MatchTheReference) {
  ISOKERN_NEEDS_DATA();
  const json small = reference_json("events/small_cases.json");
  for (const json& record : small["windows"])
    EXPECT_EQ(cut(record["times"], options_of(record["params"])), record["rows"].get<Cuts>());
  const json reference = reference_json("events/representations.json");
  int checked = 0;
  for (const auto& [name, recording] : reference.items()) {
    const Events stream = events::read(data_folder() / "data/events" / name).to(device);
    for (const json& record : recording["windows"]) {
      const Batch batch = events::windows(stream, options_of(record["params"]));
      EXPECT_EQ(cuts_of(batch), record["rows"].get<Cuts>());
      for (const json& expected : record["batches"]) {
        EXPECT_EQ(sha256_of(render(batch, expected)), expected["sha256"].get<std::string>())
            << name << expected;
        ++checked;
      }
    }
  }
  EXPECT_EQ(checked, 18);
}

TEST_P(Windows, AreCutAtGivenTimesAndByCount) {
  const Times times = {-5, 0, 0, 7, 20};
  EXPECT_EQ(cut(times, {.edges_us = Times{-9, 0, 0, 20, 99}}), (Cuts{{0, 1}, {1, 1}, {1, 4}, {4, 5}}));
  EXPECT_EQ(cut(times, {.span_us = 8, .starts_us = Times{-7, 0, 50}}), (Cuts{{0, 3}, {1, 4}, {5, 5}}));
  EXPECT_EQ(cut(times, {.count = 3, .step = 2}), (Cuts{{0, 3}, {2, 5}, {4, 5}}));
  EXPECT_EQ(cut(times, {.span_us = 5, .start_us = 21}), Cuts{});
  EXPECT_EQ(cut({}, {.edges_us = Times{1, 2}}), (Cuts{{0, 0}}));
  EXPECT_EQ(cut({INT64_MIN, INT64_MAX}, {.span_us = INT64_MAX}), (Cuts{{0, 1}, {1, 1}, {1, 2}}));
  EXPECT_ERROR(cut({0, 5, 4, 3}, {.span_us = 2}), InvalidArgument, "steps back at event 2, from 5 to 4 us");
  EXPECT_ERROR(cut({0, int64_t{1} << 50}, {.span_us = 1}), InvalidArgument, "more than the limit");
  EXPECT_ERROR(cut(times, {.span_us = 0}), InvalidArgument, "span_us must be at least 1");
  EXPECT_ERROR(cut(times, {.span_us = 1, .count = 1}), InvalidArgument, "give one of");
  EXPECT_ERROR(cut(times, {.edges_us = Times{2, 1}}), InvalidArgument, "edges_us falls at index 1");
}

TEST_P(Windows, AreCutInAnyNumber) {
  // A GPU looks for 512 before it knows how many there are.
  for (const int64_t count : {511, 512, 513}) {
    Times times;
    Cuts pairs;
    for (int64_t k = 0; k < count; ++k) {
      times.insert(times.end(), {3 * k - 700, 3 * k - 698});
      pairs.push_back({2 * k, 2 * k + 2});
    }
    EXPECT_EQ(cut(times, {.span_us = 3}), pairs);
    EXPECT_EQ(cut(times, {.span_us = 3, .start_us = -697}), Cuts(pairs.begin() + 1, pairs.end()));
  }
}

TEST_P(Windows, EachHaveTheBitsOfACallOfTheirOwn) {
  for (const events::Sensor sensor : {events::Sensor{33, 19}, events::Sensor{128, 96}}) {
    const Events stream = detail::random_events(50'001, sensor, 40'000, 1);
    std::fill_n(stream.x().data<uint16_t>() + 9000, 9000, 3);
    std::fill_n(stream.y().data<uint16_t>() + 9000, 9000, 4);
    const WindowOptions options{.span_us = 15'000, .step_us = 9000, .start_us = -20'000};
    for (const json& record : every_representation())
      expect_single_calls(events::windows(stream.to(device), options), record);
    expect_single_calls(
        events::windows(stream, options),
        {{"op", "voxel_e2vid"}, {"params", {{"bins", 70}, {"t_start", 100}, {"t_end", 30'000}}}});
  }
}

TEST(LargeBatch, IsWrittenAroundTheCacheWithTheBitsOfItsItems) {
  // The planes have odd lengths, so that tiles start anywhere in a cache line, and some tiles are empty.
  const Events stream = detail::random_events(150'000, {661, 503}, 30'000, 1);
  std::fill_n(stream.y().data<uint16_t>() + 50'000, 50'000, 250);
  const Batch batch = events::windows(stream, {.span_us = 1000});
  for (json record : every_representation()) {
    record["device"] = "serial";
    for_each_simd_target("serial", [&] {
      const Array all = render(batch, record);
      for (const int64_t item : {1, 14, 29}) {
        const Array alone = render(batch[item], record);
        EXPECT_TRUE(same_bits(all.slice(item, item + 1).reshape(alone.shape()), alone)) << record << item;
      }
    });
  }
}

TEST_P(Windows, TakeTheirSpanAsTheDuration) {
  const Batch batch =
      events::windows(detail::random_events(999, {4, 4}, 5000, 1).to(device), {.span_us = 2000});
  EXPECT_TRUE(same_bits(events::voxel_grid(batch, {.convention = events::Convention::eventcv}),
                        events::voxel_grid(batch, {.window_us = 2000})));
  EXPECT_TRUE(same_bits(events::time_surface(batch), events::time_surface(batch, {.tau_us = 2000})));
  EXPECT_EQ(batch.slice(1, 3)[1].to("cpu").window(), (events::Window{4000, 6000, 2000}));
  EXPECT_EQ(events::count_mask(batch.slice(1, 1)).shape(), (Shape{0, 3, 4, 4}));
}

TEST_P(Windows, MayBeSeparateRecordings) {
  std::vector<Events> recordings;
  for (int k = 0; k < 70; ++k) {
    // Some span more than 32 bits of time, or have sums that do.
    const int64_t span = k % 30 == 7 ? int64_t{1} << 40 : (k % 30 == 8 ? 4'000'000'000 : 9000);
    recordings.push_back(detail::random_events(k % 9 * 601, {34, 34}, span, k).to(device));
  }
  for (const json& record : every_representation()) expect_single_calls(recordings, record);
  recordings[41] = events_of({{0, 0, 0, 1}, {1, 34, 0, 1}}, {34, 34}).to(device);
  EXPECT_ERROR(events::count(recordings), InvalidArgument, "count, item 41: event 1 (x 34,");
  expect_single_calls(recordings, {{"op", "time_surface"}, {"params", {{"out_of_range", "drop"}}}});
  recordings[3] = events_of({}, {34, 35}).to(device);
  EXPECT_ERROR(events::count(recordings), InvalidArgument, "item 3 is of a 34x35 sensor");
}

TEST(WindowReader, GivesTheWindowsOfTheWholeFile) {
  const TemporaryFolder folder;
  const Events stream = detail::random_events(7'000'001, {40, 30}, 700'000, 1);
  events::write(folder.path() / "a.raw", stream);
  const events::Reader file(folder.path() / "a.raw");
  for (const WindowOptions& options :
       std::vector<WindowOptions>{{.span_us = 650'000, .step_us = 300'000},
                                  {.span_us = 900, .step_us = 130'000, .start_us = -7},
                                  {.edges_us = Times{-5, 0, 0, 110'000, 900'000, 950'000}},
                                  {.count = 1'100'000}}) {
    const Batch batch = events::windows(stream, options);
    events::WindowReader reader(file, options);
    for (int64_t window = 0; window < batch.size(); ++window) {
      ASSERT_TRUE(reader.advance());
      EXPECT_EQ(digest(events::voxel_grid(reader, {.convention = events::Convention::e2vid})),
                digest(events::voxel_grid(batch[window], {.convention = events::Convention::e2vid})));
      EXPECT_EQ(digest(reader.read_all().t()), digest(batch[window].t()));
      EXPECT_EQ(reader.window(), batch[window].window());
    }
    EXPECT_FALSE(reader.advance());
  }
  events::WindowReader unsorted(events::Reader(folder.write("a.txt", "1 0 0 1\n5 0 0 1\n4 0 0 1\n")),
                                {.span_us = 2});
  EXPECT_ERROR(unsorted.advance(), InvalidArgument, "steps back at event 2");
}

}  // namespace
}  // namespace isokern::testing
