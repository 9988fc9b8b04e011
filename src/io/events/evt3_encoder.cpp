#include <fmt/format.h>

#include <utility>
#include <vector>

#include "io/events/encoder.hpp"
#include "io/events/evt3.hpp"
#include "io/file.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

constexpr int kLongestSide = 2048;
/// Each lap of the 24-bit clock before the first event takes two words.
constexpr int64_t kLatestTime = int64_t{1} << 40;

class Evt3Encoder final : public Encoder {
 public:
  Evt3Encoder(const std::filesystem::path& path, events::Sensor sensor) : file_(path) {
    const std::string header =
        fmt::format("% evt 3.0\n% format EVT3;height={1};width={0}\n% geometry {0}x{1}\n% end\n",
                    sensor.width, sensor.height);
    file_.write(header.data(), std::ssize(header));
  }

  void write(const events::Events& events, int64_t first_row) override {
    const auto* t = events.t().data<int64_t>();
    const auto* x = events.x().data<uint16_t>();
    const auto* y = events.y().data<uint16_t>();
    const auto* p = events.p().data<int8_t>();
    words_.clear();
    for (int64_t row = 0; row < events.size(); ++row) {
      const auto refuse = [&](std::string_view reason) {
        throw InvalidArgument(
            fmt::format("EVT3 cannot hold event {} (t {}, x {}, y {}): {}; write .h5 instead",
                        first_row + row, t[row], x[row], y[row], reason));
      };
      if (x[row] >= kLongestSide || y[row] >= kLongestSide) refuse("coordinates must be below 2048");
      if (t[row] < 0 || t[row] >= kLatestTime)
        refuse("times must be from 0 to 2^40 us, which Unix times are not");
      if (t[row] >> 24 < time_ >> 24 || (time_ >> 12) - (t[row] >> 12) >= 2048)
        refuse("so long a step back would read as the clock wrapping");
      move_to(t[row]);
      if (std::exchange(row_, y[row]) != y[row]) put(evt3::kAddressY, y[row]);
      put(evt3::kAddressX, x[row] | (p[row] > 0 ? 2048 : 0));
    }
    file_.write(words_.data(), std::ssize(words_) * 2);
  }

  void commit() override { file_.commit(); }

 private:
  void put(evt3::Type type, int64_t payload) {
    words_.push_back(static_cast<uint16_t>(type << 12 | (payload & 4095)));
  }

  void move_to(int64_t time) {
    if (time == time_) return;
    for (int64_t lap = std::max<int64_t>(time_, 0) >> 24; lap < time >> 24; ++lap) {
      put(evt3::kTimeHigh, 4095);
      put(evt3::kTimeHigh, 0);
    }
    if (time >> 12 != time_ >> 12) put(evt3::kTimeHigh, time >> 12);
    put(evt3::kTimeLow, time);
    time_ = time;
  }

  OutputFile file_;
  std::vector<uint16_t> words_;
  int64_t time_ = -1;
  int row_ = -1;
};

}  // namespace

std::unique_ptr<Encoder> evt3_encoder(const std::filesystem::path& path, events::Sensor sensor) {
  if (sensor.width > kLongestSide || sensor.height > kLongestSide) {
    throw InvalidArgument(
        fmt::format("EVT3 cannot hold a {}x{} sensor: each side must be at most {}; write .h5 instead",
                    sensor.width, sensor.height, kLongestSide));
  }
  return std::make_unique<Evt3Encoder>(path, sensor);
}

}  // namespace isokern::detail
