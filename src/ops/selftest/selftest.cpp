#include "isokern/selftest.hpp"

#include <fmt/format.h>

#include <map>

#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "isokern/reduce.hpp"
#include "ops/registry.hpp"
#include "ops/selftest/copula_samples.hpp"
#include "ops/selftest/event_samples.hpp"
#include "ops/selftest/fused_samples.hpp"
#include "ops/selftest/order_samples.hpp"
#include "ops/selftest/product_samples.hpp"
#include "ops/selftest/samples.hpp"
#include "ops/selftest/scatter_samples.hpp"
#include "ops/selftest/signal_samples.hpp"
#include "ops/selftest/statistic_samples.hpp"

namespace isokern {
namespace {

using detail::On;
using Compute = std::function<Array(On)>;
using IsClose = bool (*)(const Array& actual, const Array& expected);

// Users' stored results depend on these, so they never change.
const std::map<std::string_view, std::string_view>& pinned_digests() {
  static const std::map<std::string_view, std::string_view> digests = {
#include "ops/selftest/digests.inc"
  };
  return digests;
}

bool is_near_if_float(const Array& actual, const Array& expected) {
  return detail::part_dtype(actual.dtype()) == DType::float32 && detail::is_near(actual, expected);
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
    const auto record = [&](std::string_view name, const Compute& compute) {
      check(fmt::format("{} {}", name, dtype_name(dtype)), compute);
    };

    record("scan sum", [&](On on) { return scan(values, {.dtype = dtype, .device = on}); });
    record("scan min", [&](On on) { return scan(values, {.op = Op::min, .device = on}); });
    record("scan max exclusive",
           [&](On on) { return scan(values, {.op = Op::max, .exclusive = true, .device = on}); });
    record("scan sum segmented", [&](On on) {
      return scan(values, {.segments = heads, .initial = 7, .dtype = dtype, .device = on});
    });
    record("scan sum axis", [&](On on) { return scan(batch, {.axis = 1, .dtype = dtype, .device = on}); });
    record("sum", [&](On on) { return sum(values, {.dtype = dtype, .device = on}); });
    for (const Op op : {Op::min, Op::max, Op::argmin, Op::argmax})
      record(op_name(op), [&](On on) { return reduce(values, op, {.device = on}); });
    record("sum axis", [&](On on) { return sum(batch, {.axis = 1, .dtype = dtype, .device = on}); });
    if (detail::is_float(dtype)) {
      record("sum exact", [&](On on) {
        return sum(detail::random_array({kLength}, dtype, 4, 120), {.exact = true, .device = on});
      });
    }
  }

  void check_widening(DType dtype) {
    const Array values = detail::random_array({100'003}, dtype, 1);
    check(fmt::format("scan sum widened {}", dtype_name(dtype)),
          [&](On on) { return scan(values, {.device = on}); });
    check(fmt::format("sum widened {}", dtype_name(dtype)),
          [&](On on) { return sum(values, {.exact = true, .device = on}); });
  }

  void check_integers(const std::vector<detail::Sample>& samples) {
    for (const auto& [name, compute] : samples) check(std::string(name), compute);
  }

  void check_floats(const std::vector<detail::Sample>& samples, DType real, IsClose is_close) {
    for (const auto& [name, compute] : samples)
      check(fmt::format("{} {}", name, dtype_name(real)), compute, is_close);
  }

  void check_registered() {
    for (const detail::Operation& operation : detail::registered_operations())
      check(std::string(operation.name), operation.check.compute, is_near_if_float, operation.check.digest);
  }

  SelftestReport report() && { return std::move(report_); }

 private:
  /// WebGPU is held to `is_close`, if there is one, in place of the digest.
  void check(const std::string& name, const Compute& compute, IsClose is_close = nullptr,
             std::string_view own_digest = "none") try {
    const Array result = compute(device_);
    const auto pinned = pinned_digests().find(name);
    const bool is_bounded = is_close != nullptr && device_.kind() == DeviceKind::webgpu;
    report_.push_back({name, digest(result),
                       std::string(pinned != pinned_digests().end() ? pinned->second : own_digest),
                       is_bounded && is_close(result, compute("serial"))});
  } catch (const Unsupported& error) {
    // A fused sample's error starts with a line of our own source.
    const std::string reason = error.what();
    const size_t place = reason.find(": device ");
    report_.skipped.push_back({name, place == std::string::npos ? reason : reason.substr(place + 2)});
  }

  Device device_;
  SelftestReport report_;
};

}  // namespace

SelftestReport selftest(const Device& device) {
  // `gpu` would pass what this device cannot do on to another.
  Checks checks(detail::able_device(device, {}));
  for (const DType dtype :
       {DType::int32, DType::uint32, DType::int64, DType::uint64, DType::float32, DType::float64})
    checks.check_arrays(dtype);
  for (const DType dtype : {DType::uint8, DType::int16, DType::int32}) checks.check_widening(dtype);
  checks.check_integers(detail::event_samples());
  checks.check_integers(detail::fused_integer_samples());
  checks.check_integers(detail::order_samples());
  checks.check_integers(detail::scatter_samples());
  checks.check_floats(detail::product_samples(DType::int32), DType::int32, nullptr);
  for (const DType real : {DType::float32, DType::float64}) {
    checks.check_floats(detail::product_samples(real), real, detail::is_near);
    checks.check_floats(detail::fused_samples(real), real, detail::is_near);
    checks.check_floats(detail::signal_samples(real), real, detail::is_near);
    checks.check_floats(detail::statistic_samples(real), real, detail::is_near);
    checks.check_floats(detail::quantile_samples(real), real, detail::is_near);
    checks.check_floats(detail::copula_samples(real), real, detail::is_within_pair_bound);
  }
  checks.check_registered();
  return std::move(checks).report();
}

}  // namespace isokern
