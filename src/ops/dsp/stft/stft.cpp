#include <fmt/format.h>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/stft/segments.hpp"
#include "ops/dsp/sweep/kernels.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::detail {
namespace {

class Analysis final : public Stencil {
 public:
  Analysis(const Device& on, const Segments& segments, DType dtype)
      : transform_(on, segments.nfft, dtype),
        length_(segments.length),
        weights_(segments.weights_for(on, dtype)) {
    device = on;
    gearing = {segments.hop, transform_.bins(), -(length_ / 2), length_ - length_ / 2};
    with_standard_floats([&] { scale_ = 1 / segments.window_sum; });
  }

  void run(const Piece& piece) override {
    const int64_t bins = transform_.bins();
    const int64_t per_row = piece.out.length / bins;
    const int64_t lines = piece.rows * per_row;
    const int64_t batch =
        std::clamp<int64_t>(batch_bytes(device, Scratch::ample) / weights_.size_bytes(), 1, lines);
    const auto memory = scratch_bytes(device, batch * weights_.size_bytes());
    const Frames segments = Frames::of(
        piece.in, per_row, piece.out.first / bins * gearing.in_step + gearing.reach_first, gearing.in_step);
    const Frames windowed = Frames::of({memory.get(), piece.in.dtype, length_});
    const Frames spectra = Frames::of({piece.out.data, piece.out.dtype, bins});
    for (int64_t first = 0; first < lines; first += batch) {
      if (first > 0) InterruptScope::poll();
      const int64_t count = std::min(batch, lines - first);
      run_sweep(device, {SweepKind::window, piece.in.dtype, count, weights_.size(), segments.from_line(first),
                         windowed, weights_.raw_data()});
      transform_.forward(count, windowed, spectra.from_line(first), scale_);
    }
  }

 private:
  Transform transform_;
  int64_t length_;
  Array weights_;
  double scale_ = 1;
};

}  // namespace

std::unique_ptr<Stencil> analysis(const Device& device, const Segments& segments, DType dtype) {
  return std::make_unique<Analysis>(device, segments, dtype);
}

}  // namespace isokern::detail

isokern::dsp::Samples isokern::dsp::stft(const Samples& signal, const StftOptions& options) {
  using namespace detail;
  const int rank = signal.rank();
  const int axis = time_axis("stft", signal, options.axis);
  const Segments segments("stft", options, 256);
  if (signal.shape()[axis] == 0) throw InvalidArgument("stft: the signal has no elements along the axis");
  const DType dtype = signal_dtype(signal.dtype());
  const Device device = signal_device(options.device, signal, dtype);
  const auto stencil = analysis(device, segments, dtype);
  const int64_t count = segments.count_for(signal.shape()[axis]);
  Shape shape = signal.shape();
  shape[axis] = stencil->gearing.out_step;
  shape.push_back(count);
  Output output("stft", options.out, shape, complex_dtype(dtype), signal.device());
  output.forbid_overlap(signal);

  const Array rows = rows_of(signal.moveaxis(axis, rank - 1), dtype);
  const Array by_segment = output.target().moveaxis(axis, rank);
  const Array spectra =
      Array::empty({rows.shape()[0], count * shape[axis]}, by_segment.dtype(), by_segment.device());
  apply(*stencil, {rows}, {spectra});
  copy(by_segment, spectra.reshape(by_segment.shape()));
  return made_from(signal, axis, std::move(output).finish());
}
