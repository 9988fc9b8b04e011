#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/no_events.hpp"
#include "io/events/encoder.hpp"
#include "io/hdf5/layouts.hpp"
#include "io/hdf5/output.hpp"

namespace isokern::detail {
namespace {

/// DSEC's columns, with whole times in place of an offset.
class Hdf5Encoder final : public Encoder {
 public:
  Hdf5Encoder(const std::filesystem::path& path, events::Sensor sensor) : file_(path) {
    file_.set_attribute("geometry", fmt::format("{}x{}", sensor.width, sensor.height));
    append(no_events(sensor));
  }

  void write(const events::Events& events, int64_t) override {
    const std::span times(events.t().data<int64_t>(), events.size());
    is_sorted_ = is_sorted_ && latest_ <= times.front() && std::ranges::is_sorted(times);
    latest_ = times.back();
    append(events);
  }

  void commit() override {
    if (is_sorted_) {
      file_.set_attribute("sorted", "t");
      file_.set_attribute(hdf5::kSortedDigest, file_.digest("/events/t"));
    }
    file_.commit();
  }

 private:
  void append(const events::Events& events) {
    const Array polarities = Array::empty({events.size()}, DType::uint8);
    std::ranges::transform(std::span(events.p().data<int8_t>(), events.size()), polarities.data<uint8_t>(),
                           [](int8_t p) { return p > 0; });
    file_.append("/events/t", events.t());
    file_.append("/events/x", events.x());
    file_.append("/events/y", events.y());
    file_.append("/events/p", polarities);
  }

  Hdf5Output file_;
  bool is_sorted_ = true;
  int64_t latest_ = INT64_MIN;
};

}  // namespace

std::unique_ptr<Encoder> hdf5_encoder(const std::filesystem::path& path, events::Sensor sensor) {
  return std::make_unique<Hdf5Encoder>(path, sensor);
}

}  // namespace isokern::detail
