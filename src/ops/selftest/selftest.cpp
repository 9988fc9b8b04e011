#include "isokern/selftest.hpp"

#include <fmt/format.h>

#include <map>

#include "isokern/error.hpp"
#include "isokern/events/representations.hpp"
#include "isokern/events/simulator.hpp"
#include "isokern/events/windows.hpp"
#include "isokern/reduce.hpp"
#include "ops/selftest/copula_samples.hpp"
#include "ops/selftest/samples.hpp"
#include "ops/selftest/signal_samples.hpp"

namespace isokern {
namespace {

// Users' stored results depend on these, so they never change.
const std::map<std::string_view, std::string_view>& pinned_digests() {
  static const std::map<std::string_view, std::string_view> digests = {
#include "ops/selftest/digests.inc"
  };
  return digests;
}

class Checks {
 public:
  explicit Checks(const Device& device) : device_(device) {}

  void check_arrays(DType dtype) {
    // Long enough for three levels of GPU tiles and for several CPU threads, and ragged.
    constexpr int64_t kLength = 1'000'003;
    const Array values = detail::random_array({kLength}, dtype, 1);
    const Array heads = detail::random_flags({kLength}, 3000, 2);
    const Array batch = detail::random_array({7, 301, 33}, dtype, 3);
    const auto record = [&](std::string_view name, const Array& result) {
      add(fmt::format("{} {}", name, dtype_name(dtype)), result);
    };

    record("scan sum", scan(values, {.device = device_}));
    record("scan min", scan(values, {.op = Op::min, .device = device_}));
    record("scan max exclusive", scan(values, {.op = Op::max, .exclusive = true, .device = device_}));
    record("scan sum segmented", scan(values, {.segments = heads, .initial = 7, .device = device_}));
    record("scan sum axis", scan(batch, {.axis = 1, .device = device_}));
    for (const Op op : {Op::sum, Op::min, Op::max, Op::argmin, Op::argmax})
      record(op_name(op), reduce(values, op, {.device = device_}));
    record("sum axis", sum(batch, {.axis = 1, .device = device_}));
    record("sum exact",
           sum(detail::random_array({kLength}, dtype, 4, 120), {.exact = true, .device = device_}));
  }

  void check_events() {
    const events::Events stream = detail::random_events(300'007, {346, 260}, 50'000, 5);
    add("count", events::count(stream, {.device = device_}));
    add("polarity normalized", events::polarity(stream, {.normalize = true, .device = device_}));
    for (const std::string_view name : {"eventcv", "e2vid", "tonic"}) {
      add(fmt::format("voxel {}", name),
          events::voxel_grid(stream, {.convention = events::parse_convention(name), .device = device_}));
    }
    add("count mask", events::count_mask(stream, {.pct = 90, .device = device_}));
    add("stacked histogram", events::stacked_histogram(stream, {.bins = 7, .device = device_}));
    add("time surface", events::time_surface(stream, {.tau_us = 1000, .device = device_}));
    add("averaged time surface", events::averaged_time_surface(stream, {.device = device_}));
    add("voxel windows", events::voxel_grid(events::windows(stream, {.span_us = 9000, .step_us = 7000}),
                                            {.bins = 3, .device = device_}));
  }

  void check_simulator() try {
    const Array frames = detail::random_array({4, 30, 41}, DType::uint8, 6);
    const events::Events stream = events::simulate(frames, std::vector<int64_t>{0, 9000, 9000, 42'333},
                                                   {.shot_hz = 100, .seed = 7, .device = device_});
    add("simulated times", stream.t());
    add("simulated columns", stream.x());
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): as with float64, a device may lack it.
  }

  /// WebGPU is held to `is_close` in place of the digest.
  void check_floats(const std::vector<detail::Sample>& samples, DType real,
                    bool (*is_close)(const Array&, const Array&)) try {
    for (const auto& [name, compute] : samples) {
      const Array result = compute(device_);
      add(fmt::format("{} {}", name, dtype_name(real)), result);
      if (device_.kind() == DeviceKind::webgpu)
        results_.back().within_bound = is_close(result, compute("serial"));
    }
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): as with float64, a device may lack them.
  }

  std::vector<SelftestResult> results() && { return std::move(results_); }

 private:
  void add(const std::string& name, const Array& result) {
    const auto pinned = pinned_digests().find(name);
    results_.push_back(
        {name, digest(result), pinned != pinned_digests().end() ? std::string(pinned->second) : "none"});
  }

  Device device_;
  std::vector<SelftestResult> results_;
};

}  // namespace

std::vector<SelftestResult> selftest(const Device& device) {
  Checks checks(device);
  for (const DType dtype :
       {DType::int32, DType::uint32, DType::int64, DType::uint64, DType::float32, DType::float64}) {
    if (is_available(device.name(), dtype)) checks.check_arrays(dtype);
  }
  checks.check_events();
  if (device.kind() != DeviceKind::webgpu) checks.check_simulator();
  for (const DType real : {DType::float32, DType::float64}) {
    if (!is_available(device.name(), real)) continue;
    checks.check_floats(detail::signal_samples(real), real, detail::is_near);
    checks.check_floats(detail::copula_samples(real), real, detail::is_within_pair_bound);
  }
  return std::move(checks).results();
}

}  // namespace isokern
