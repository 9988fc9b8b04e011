#include "isokern/dsp/fft.hpp"

#include <array>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/pieces.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::dsp {
namespace {

using namespace detail;

struct Direction {
  std::string_view operation;
  bool inverse;
  bool real;
};

class WholeRows final : public Stencil {
 public:
  WholeRows(const Device& on, int64_t length, DType dtype, bool inverse, Norm norm)
      : transform_(on, length, dtype), inverse_(inverse) {
    device = on;
    with_standard_floats([&] {
      if (norm == Norm::ortho) scale_ = 1 / std::sqrt(static_cast<double>(length));
      if (norm == (inverse ? Norm::backward : Norm::forward)) scale_ = 1 / static_cast<double>(length);
    });
  }

  void run(const Piece& piece) override {
    if (inverse_) return transform_.inverse(piece.rows, Frames::of(piece.in), Frames::of(piece.out), scale_);
    transform_.forward(piece.rows, Frames::of(piece.in), Frames::of(piece.out), scale_);
  }

 private:
  Transform transform_;
  bool inverse_;
  double scale_ = 1;
};

int64_t length_of(const Direction& direction, int64_t given, std::optional<int64_t> n) {
  const bool from_bins = direction.real && direction.inverse;
  if (!n && given < (from_bins ? 2 : 1)) {
    throw InvalidArgument(fmt::format("{}: the axis has {}, which gives no length; pass n",
                                      direction.operation, given == 0 ? "no elements" : "one bin"));
  }
  return checked_range<int64_t>(direction.operation, "the length n",
                                n.value_or(from_bins ? 2 * (given - 1) : given), 1, kMaxFftLength);
}

Samples transformed(const Direction& direction, const Samples& input, const FftOptions& options) {
  const int axis = time_axis(direction.operation, input, options.axis);
  const int64_t length = length_of(direction, input.shape()[axis], options.n);
  if (direction.real && !direction.inverse && is_complex(input.dtype()))
    throw InvalidArgument("rfft: the input is complex; use fft, or take the real parts");
  const DType spectrum = complex_dtype(signal_dtype(input.dtype()));
  const DType signal = direction.real ? part_dtype(spectrum) : spectrum;
  const int64_t bins = direction.real ? length / 2 + 1 : length;
  const Device device = signal_device(options.device, input, signal);

  Shape shape = input.shape();
  shape[axis] = direction.inverse ? length : bins;
  RowOutput output(direction.operation, options.out, shape, axis, direction.inverse ? signal : spectrum,
                   input.device());
  output.expect_in_place_or_apart(input);
  if (output.rows().size() == 0 || input.size() == 0) {
    zero_bytes(output.rows().device(), output.rows().raw_data(), output.rows().size_bytes());
    return made_from(input, axis, std::move(output).finish());
  }
  Array along_last = input.moveaxis(axis, input.rank() - 1);
  // Kernels skip what is cut off, but a GPU would have it uploaded and bound.
  if (const int64_t used = direction.inverse ? bins : length; input.shape()[axis] > 2 * used)
    along_last = along_last.slice(0, used, -1);
  WholeRows stencil(device, length, signal, direction.inverse, options.norm);
  apply(stencil, {rows_of(along_last, signal)}, {output.rows()});
  return made_from(input, axis, std::move(output).finish());
}

}  // namespace

Norm parse_norm(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"backward", "ortho", "forward"};
  return parse_choice<Norm>("norm", name, kNames);
}

Samples fft(const Samples& input, const FftOptions& options) {
  return transformed({"fft", false, false}, input, options);
}
Samples ifft(const Samples& input, const FftOptions& options) {
  return transformed({"ifft", true, false}, input, options);
}
Samples rfft(const Samples& input, const FftOptions& options) {
  return transformed({"rfft", false, true}, input, options);
}
Samples irfft(const Samples& input, const FftOptions& options) {
  return transformed({"irfft", true, true}, input, options);
}

}  // namespace isokern::dsp
