#include "ops/dsp/fft/plan.hpp"

#include <algorithm>

#include "backends/dispatch.hpp"
#include "core/placement.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/factors.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

/// The transform of the conjugate chirp, wrapped around, over its length. Computing it in float64 halves
/// the error of a float32 transform.
Array chirp_spectrum(int64_t length, int64_t padded, DType dtype) {
  const Array line = conjugate_points(padded, DType::complex128, [&](int64_t i) {
    const int64_t j = std::min(i, padded - i);
    return j < length ? point_at_fraction(2 * length - j * j % (2 * length), 2 * length) : UnitPoint{};
  });
  const FftKernels kernels = FftKernels::cpu();
  const Device serial("serial");
  const Frames whole = Frames::of({line.raw_data(), line.dtype(), padded});
  kernels.transform(serial, {kernels.prepare(serial, padded, line.dtype()).get(), 1, whole, whole,
                             1 / static_cast<double>(padded)});
  const auto* parts = static_cast<const double*>(line.raw_data());
  return conjugate_points(padded, dtype,
                          [&](int64_t k) { return UnitPoint{parts[2 * k], -parts[2 * k + 1]}; });
}

FftPlan make_plan(const Device& device, int64_t length, DType signal) {
  const DType dtype = complex_dtype(signal);
  FftPlan plan;
  if (signal != dtype && length % 2 == 0) {
    plan.real_roots = conjugate_points(length / 2 + 1, dtype, [&](int64_t k) {
                        return point_at_fraction(k, length);
                      }).to(device);
    length /= 2;
  }
  const int64_t padded = radices_of(length).empty() ? bluestein_length(length) : length;
  plan.tables = kernels_for<FftKernels>(device).prepare(device, padded, dtype);
  if (padded == length) return plan;
  const auto chirp = [&](int64_t sign) {
    return conjugate_points(length, dtype,
                            [&](int64_t j) {
                              return point_at_fraction(2 * length + sign * (j * j % (2 * length)),
                                                       2 * length);
                            })
        .to(device);
  };
  plan.chirp = chirp(1);
  plan.conjugate_chirp = chirp(-1);
  plan.chirp_spectrum = chirp_spectrum(length, padded, dtype).to(device);
  return plan;
}

}  // namespace

int64_t FftPlan::bytes() const {
  return tables->bytes + 2 * chirp.size_bytes() + chirp_spectrum.size_bytes() + real_roots.size_bytes();
}

std::shared_ptr<const FftPlan> fft_plan(const Device& device, int64_t length, DType dtype) {
  const auto make = [&] { return std::make_unique<FftPlan>(make_plan(device, length, dtype)); };
  return std::static_pointer_cast<const FftPlan>(cached_tables(device, {length, dtype}, make));
}

Array conjugate_points(int64_t count, DType dtype, FunctionRef<UnitPoint(int64_t)> point) {
  Array points = Array::empty({count}, dtype);
  visit_float(part_dtype(dtype), [&]<class T>(T) {
    T* parts = static_cast<T*>(points.raw_data());
    for_each_task(
        last_device() == Device("serial") ? 1 : threads_for(Device(), count, tuning::fft::kTableTaskEntries),
        ceil_div(count, tuning::fft::kTableTaskEntries), [&](int64_t task, int) {
          for (int64_t i = task * tuning::fft::kTableTaskEntries;
               i < std::min((task + 1) * tuning::fft::kTableTaskEntries, count); ++i) {
            const auto [cosine, sine] = point(i);
            parts[2 * i] = static_cast<T>(cosine);
            parts[2 * i + 1] = static_cast<T>(0 - sine);
          }
        });
  });
  return points;
}

}  // namespace isokern::detail
