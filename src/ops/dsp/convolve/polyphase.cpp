#include "backends/dispatch.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/fir/kernels.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail {
namespace {

class Polyphase final : public Stencil {
 public:
  Polyphase(const Device& on, const Array& taps, const Rates& rates) : taps_(taps.to(on)), rates_(rates) {
    const int64_t count = taps.shape()[1];
    const auto [up, down, offset] = rates;
    device = on;
    geometry = {down, up, floor_div(offset - count + 1, up), ((up - 1) * down + offset) / up + 1};
    row_bytes = pitch_of(taps) * itemsize(taps.dtype());
    expect_launchable(on, count * itemsize(taps.dtype()));
  }

  void run(const Piece& piece) override {
    kernels_for<FirKernels>(device).filter(
        device, {piece.rows, piece.in, piece.out, rows_from(taps_, piece.first_row), pitch_of(taps_),
                 rates_.up, rates_.down, rates_.offset});
  }

 private:
  Array taps_;
  Rates rates_;
};

}  // namespace

dsp::Method method_for(int64_t samples, DType signal, int64_t taps, DType taps_dtype) {
  // In multiply-adds for a real output. The methods break even near 36 with AVX2 and near 60 on an H100.
  constexpr int64_t kMostTerms = 48;
  // Below this many in all, preparing a spectrum costs more.
  constexpr int64_t kSmall = 1 << 15;
  const int64_t terms = std::min(samples, taps) * (is_complex(signal) && is_complex(taps_dtype) ? 2 : 1);
  return terms <= kMostTerms || std::max(samples, taps) <= kSmall / terms ? dsp::Method::direct
                                                                          : dsp::Method::fft;
}

std::unique_ptr<Stencil> polyphase(const Device& device, const Array& taps, const Rates& rates) {
  return std::make_unique<Polyphase>(device, taps, rates);
}

}  // namespace isokern::detail
