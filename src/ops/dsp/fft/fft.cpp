#include "isokern/dsp/fft.hpp"

#include <array>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/pieces.hpp"
#include "ops/dsp/plans.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/strided_lines.hpp"
#include "ops/dsp/work.hpp"

namespace isokern::detail {
namespace {

std::string_view name_of(Fourier kind) {
  constexpr std::array<std::string_view, 4> kNames = {"fft", "ifft", "rfft", "irfft"};
  return kNames.at(static_cast<size_t>(kind));
}

class WholeRows final : public Stencil {
 public:
  WholeRows(const Device& on, int64_t length, DType dtype, bool inverse, dsp::Norm norm)
      : transform_(on, length, dtype), inverse_(inverse) {
    device = on;
    with_standard_floats([&] {
      if (norm == dsp::Norm::ortho) scale_ = 1 / std::sqrt(static_cast<double>(length));
      if (norm == (inverse ? dsp::Norm::backward : dsp::Norm::forward))
        scale_ = 1 / static_cast<double>(length);
    });
  }

  void run(const Piece& piece) override {
    transform({piece.rows, Frames::of(piece.in), Frames::of(piece.out)});
  }

  bool takes_strides(int64_t lines) const { return transform_.takes_strides(lines); }

  void transform(const StridedLines& lines) const {
    if (inverse_) return transform_.inverse(lines.count, lines.from, lines.to, scale_);
    transform_.forward(lines.count, lines.from, lines.to, scale_);
  }

 private:
  Transform transform_;
  bool inverse_;
  double scale_ = 1;
};

int64_t length_of(Fourier kind, int64_t given, std::optional<int64_t> n) {
  const bool from_bins = kind == Fourier::irfft;
  if (!n && given < (from_bins ? 2 : 1)) {
    throw InvalidArgument(fmt::format("{}: the axis has {}, which gives no length; pass n", name_of(kind),
                                      given == 0 ? "no elements" : "one bin"));
  }
  return checked_range<int64_t>(name_of(kind), "the length n",
                                n.value_or(from_bins ? 2 * (given - 1) : given), 1, dsp::kMaxFftLength);
}

dsp::Samples transformed(Fourier kind, const dsp::Samples& input, const dsp::FftOptions& options) {
  const FourierPlan plan(kind, input, options);
  Output output(name_of(kind), options.out, plan.result, input.device());
  output.expect_in_place_or_apart(input);
  plan.run(input, options, output.target());
  return {std::move(output).finish(), plan.result.has_time_first};
}

}  // namespace

FourierPlan::FourierPlan(Fourier which, const SignalSpec& input, const dsp::FftOptions& options)
    : kind(which),
      axis(time_axis(name_of(kind), input, options.axis)),
      length(length_of(kind, input.shape[axis], options.n)) {
  if (kind == Fourier::rfft && is_complex(input.dtype))
    throw InvalidArgument("rfft: the input is complex; use fft, or take the real parts");
  const DType spectrum = complex_dtype(signal_dtype(input.dtype));
  result = made_from(input, axis, {input.shape, kind == Fourier::irfft ? part_dtype(spectrum) : spectrum});
  result.shape[axis] = kind == Fourier::rfft ? length / 2 + 1 : length;
}

void FourierPlan::run(const Array& input, const dsp::FftOptions& options, const Array& output) const {
  const DType signal = kind == Fourier::rfft ? part_dtype(result.dtype) : result.dtype;
  const Device device = signal_device(options.device, input, signal, transform_work(input, output, length));
  if (output.size() == 0 || input.size() == 0)
    return zero_bytes(output.device(), output.raw_data(), output.size_bytes());
  // Kernels skip what is cut off, but a GPU would have it uploaded and bound.
  const int64_t used = kind == Fourier::irfft ? length / 2 + 1 : length;
  const Array kept =
      in_precision(input.shape()[axis] > 2 * used ? input.slice(0, used, axis) : input, signal);
  WholeRows stencil(device, length, signal, kind == Fourier::ifft || kind == Fourier::irfft, options.norm);
  if (stencil.takes_strides(output.size() / result.shape[axis])) {
    if (const auto lines = strided_lines(device, kept, output, axis, length))
      return stencil.transform(*lines);
  }
  const RowOutput rows(output, axis);
  apply(stencil, {rows_of(kept.moveaxis(axis, -1), signal)}, {rows.rows()});
  rows.finish();
}

}  // namespace isokern::detail

namespace isokern::dsp {

using namespace detail;

Norm parse_norm(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"backward", "ortho", "forward"};
  return parse_choice<Norm>("norm", name, kNames);
}

Samples fft(const Samples& input, const FftOptions& options) {
  return transformed(Fourier::fft, input, options);
}
Samples ifft(const Samples& input, const FftOptions& options) {
  return transformed(Fourier::ifft, input, options);
}
Samples rfft(const Samples& input, const FftOptions& options) {
  return transformed(Fourier::rfft, input, options);
}
Samples irfft(const Samples& input, const FftOptions& options) {
  return transformed(Fourier::irfft, input, options);
}

}  // namespace isokern::dsp
