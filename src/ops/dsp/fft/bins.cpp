#include <fmt/format.h>

#include <cmath>

#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/fftn.hpp"

// The frequencies of a transform's bins, and their order.
namespace isokern::detail {
namespace {

Array bin_frequencies(std::string_view operation, int64_t n, double spacing, bool is_one_sided) {
  checked_range<int64_t>(operation, "n", n, 1, dsp::kMaxFftLength);
  if (spacing == 0 || !std::isfinite(spacing))
    throw InvalidArgument(fmt::format("{}: d must be finite and not zero, not {}", operation, spacing));
  Array frequencies = Array::empty({is_one_sided ? n / 2 + 1 : n}, DType::float64);
  auto* values = frequencies.data<double>();
  with_standard_floats([&] {
    const double step = 1 / (static_cast<double>(n) * spacing);
    for (int64_t k = 0; k < frequencies.size(); ++k)
      values[k] = static_cast<double>(is_one_sided || 2 * k < n ? k : k - n) * step;
  });
  return frequencies;
}

void copy_with_halves_exchanged(const Array& to, const Array& from, std::span<const int64_t> axes,
                                bool inverse) {
  if (to.size() == 0) return;
  if (axes.empty()) return copy(to, from);
  const int axis = static_cast<int>(axes[0]);
  const int64_t n = to.shape()[axis];
  const int64_t shift = inverse ? n - n / 2 : n / 2;
  copy_with_halves_exchanged(to.slice(0, shift, axis), from.slice(n - shift, n, axis), axes.subspan(1),
                             inverse);
  copy_with_halves_exchanged(to.slice(shift, n, axis), from.slice(0, n - shift, axis), axes.subspan(1),
                             inverse);
}

std::string_view shift_name(bool inverse) { return inverse ? "ifftshift" : "fftshift"; }

dsp::Samples with_bins_shifted(bool inverse, const dsp::Samples& input, const dsp::ShiftOptions& options) {
  const ShiftPlan plan(inverse, input, options);
  Output output(shift_name(inverse), options.out, plan.result, input.device());
  output.forbid_overlap(input);
  plan.run(input, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

}  // namespace

ShiftPlan::ShiftPlan(bool inverse, const SignalSpec& input, const dsp::ShiftOptions& options)
    : is_inverse(inverse),
      axes(axes_or_time(shift_name(inverse), input, options.axes)),
      result({input.shape, input.dtype}, input.has_time_first) {}

void ShiftPlan::run(const Array& input, const dsp::ShiftOptions& options, const Array& output) const {
  const Device device = memory_of(choose_device(options.device, input.device(), {}));
  const bool is_there = output.device() == device;
  const Array shifted = is_there ? output : Array::empty(result.shape, result.dtype, device);
  copy_with_halves_exchanged(shifted, input.to(device), axes, is_inverse);
  if (!is_there) copy(output, shifted);
}

}  // namespace isokern::detail

namespace isokern::dsp {

using namespace detail;

Array fftfreq(int64_t n, double d) { return bin_frequencies("fftfreq", n, d, false); }
Array rfftfreq(int64_t n, double d) { return bin_frequencies("rfftfreq", n, d, true); }

Samples fftshift(const Samples& input, const ShiftOptions& options) {
  return with_bins_shifted(false, input, options);
}
Samples ifftshift(const Samples& input, const ShiftOptions& options) {
  return with_bins_shifted(true, input, options);
}

}  // namespace isokern::dsp
