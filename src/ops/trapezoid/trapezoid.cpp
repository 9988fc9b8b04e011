#include "isokern/trapezoid.hpp"

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "isokern/fuse.hpp"
#include "ops/registry.hpp"
#include "ops/selftest/samples.hpp"

namespace isokern {

Array trapezoid(const Array& y, const TrapezoidOptions& options) {
  static const auto along_last_axis = fuse([](const Traced& samples, const Traced& dx) {
    const DType dtype = detail::is_float(samples.dtype()) ? samples.dtype() : DType::float64;
    const Traced values = samples.astype(detail::is_half(dtype) ? DType::float32 : dtype);
    const Traced areas = dx * (values.slice(1, INT64_MAX, -1) + values.slice(0, -1, -1)) / 2;
    return sum(areas, {.axis = -1}).astype(dtype);
  });
  const int axis = detail::resolve_axis("trapezoid", options.axis, y.rank());
  return along_last_axis.with({options.device, options.out})(y.moveaxis(axis, -1), options.dx);
}

namespace {

Array call_trapezoid(const detail::Placement& placement, const Array& y, double dx, int axis) {
  return trapezoid(y, {dx, axis, placement.device, placement.out});
}

Array check_trapezoid(const Device& device) {
  return trapezoid(detail::random_array({7, 3001}, DType::float32, 1), {.dx = 0.1, .device = device});
}

const detail::Registration kTrapezoid("trapezoid", call_trapezoid, {check_trapezoid, "d976e986f3c59bb5"});

}  // namespace
}  // namespace isokern
