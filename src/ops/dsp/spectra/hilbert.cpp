#include <algorithm>

#include "core/checked_range.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/dsp/fft.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/spectra/plans.hpp"
#include "ops/dsp/stft/segment_spectra.hpp"
#include "ops/dsp/work.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

/// Takes a real signal's bins back as complex ones, with zeros for the negative frequencies.
class AnalyticRows final : public Stencil {
 public:
  AnalyticRows(const Device& on, int64_t length, DType dtype)
      : forward_(on, length, part_dtype(dtype)), inverse_(on, length, dtype), length_(length) {
    device = on;
    with_standard_floats([&] { scale_ = 2 / static_cast<double>(length); });
  }

  void run(const Piece& piece) override {
    const int64_t bins = forward_.bins();
    const int64_t most =
        std::max<int64_t>(batch_bytes(device, Scratch::ample) / (bins * itemsize(piece.out.dtype)), 1);
    for (int64_t row = 0; row < piece.rows; row += most) {
      const int64_t rows = std::min(most, piece.rows - row);
      const Array spectra = reused(spectra_, {rows, bins}, piece.out.dtype, device);
      forward_.forward(rows, Frames::of(piece.in).from_line(row), Frames::of(whole_rows(spectra)), 1);
      // The scale doubles all bins, and these have no mirror image.
      const Array ends = length_ % 2 == 0 ? spectra.slice(0, bins, 1, bins - 1) : spectra.slice(0, 1, 1);
      const Array halves = reused(halves_, ends.shape(), ends.dtype(), device);
      map_elements(halves, ends, [](const Traced& x, DType) { return x * 0.5; });
      map_elements(ends, halves);
      inverse_.inverse(rows, Frames::of(whole_rows(spectra)), Frames::of(piece.out).from_line(row), scale_);
    }
  }

 private:
  Transform forward_;
  Transform inverse_;
  int64_t length_;
  double scale_ = 1;
  Array spectra_;
  Array halves_;
};

}  // namespace

HilbertPlan::HilbertPlan(const SignalSpec& signal, const dsp::HilbertOptions& options)
    : axis(time_axis("hilbert", signal, options.axis)),
      result(made_from(signal, axis, {signal.shape, complex_dtype(signal_dtype(signal.dtype))})) {
  if (is_complex(signal.dtype)) throw InvalidArgument("hilbert: the signal must be real");
  if (signal.shape[axis] == 0) throw InvalidArgument("hilbert: the signal has no elements along the axis");
  result.shape[axis] = checked_range<int64_t>("hilbert", "the length", options.n.value_or(signal.shape[axis]),
                                              1, dsp::kMaxFftLength);
}

void HilbertPlan::run(const Array& signal, const dsp::HilbertOptions& options, const Array& output) const {
  const int64_t length = result.shape[axis];
  const Device device =
      signal_device(options.device, signal, result.dtype, transform_work(signal, output, length));
  if (output.size() == 0) return;
  AnalyticRows stencil(device, length, result.dtype);
  const Array kept = signal.slice(0, std::min(length, signal.shape()[axis]), axis);
  const RowOutput rows(output, axis);
  apply(stencil, {rows_of(kept.moveaxis(axis, -1), result.dtype)}, {rows.rows()});
  rows.finish();
}

}  // namespace isokern::detail

isokern::dsp::Samples isokern::dsp::hilbert(const Samples& signal, const HilbertOptions& options) {
  const detail::HilbertPlan plan(signal, options);
  detail::Output output("hilbert", options.out, plan.result, signal.device());
  output.forbid_overlap(signal);
  plan.run(signal, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}
