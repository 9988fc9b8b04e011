#include <algorithm>
#include <bit>

#include "isokern/detail/portability.hpp"
#include "isokern/dsp/fft.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/nonfinite/kernels.hpp"
#include "ops/dsp/nonfinite/marks.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail {
namespace {

/// Two neighbouring blocks of a real signal are transformed as one complex block.
struct Blocks {
  int64_t length;
  int64_t overlap;
  bool are_paired;

  int64_t step() const { return length - overlap; }
  int64_t period() const { return step() * (are_paired ? 2 : 1); }
};

/// The power of two that costs least. Up to 4096, a block stays on a GPU's chip from start to end. Longer
/// ones make at least four trips through its memory, but for one that makes three.
Blocks blocks_for(int64_t taps, DType dtype, int64_t samples) {
  constexpr int64_t kOnChip = 4096;
  constexpr int64_t kThreeTrips = 65536;
  // Whole cache lines keep every block aligned like the first.
  Blocks blocks{256, ceil_div(taps - 1, 32) * 32, !is_complex(dtype)};
  Blocks best = blocks;
  __int128 least = INT64_MAX;
  for (; blocks.length <= std::clamp(16 * taps - 1, kOnChip, dsp::kMaxFftLength); blocks.length *= 2) {
    if (blocks.step() <= 0) continue;
    const int64_t weight =
        blocks.length <= kOnChip ? 32 : (blocks.length == kThreeTrips ? 64 : 5 * highest_bit(blocks.length));
    const int64_t transforms = 2 * ceil_div(std::min(samples, kEndless) + taps - 1, blocks.period()) + 1;
    if (const __int128 cost = __int128{transforms} * blocks.length * weight; cost < least) {
      least = cost;
      best = blocks;
    }
  }
  return best;
}

class TapSpectra final : public Stencil {
 public:
  TapSpectra(const Device& on, const Transform& transform, const Marking& marking)
      : transform_(transform), marking_(marking) {
    device = on;
  }

  void run(const Piece& piece) override {
    transform_.forward(piece.rows, Frames::of(piece.in).screened(marking_), Frames::of(piece.out),
                       1 / static_cast<double>(piece.out.length));
  }

 private:
  const Transform& transform_;
  Marking marking_;
};

class OverlapSave final : public Stencil {
 public:
  OverlapSave(const Device& on, const Array& taps, DType dtype, const Blocks& blocks)
      : blocks_(blocks),
        transform_(on, blocks.length, complex_dtype(dtype)),
        taps_(taps.to(on)),
        tap_marks_(on, 2 * taps.shape()[1]),
        spectra_(Array::empty({taps.shape()[0], blocks.length}, complex_dtype(dtype), on)) {
    device = on;
    geometry = {blocks.period(), blocks.period(), -blocks.overlap, blocks.period()};
    row_bytes = taps.shape()[0] > 1 ? blocks.length * itemsize(spectra_.dtype()) : 0;
    TapSpectra preparation(on, transform_, tap_marks_.marking(0));
    apply(preparation, {taps_}, {spectra_});
  }

  void run(const Piece& piece) override {
    const int64_t period = blocks_.period();
    const int64_t first = piece.out.first / period;
    const int64_t count = ceil_div(piece.out.first + piece.out.length, period) - first;
    Frames from = Frames::of(piece.in, count, first * period - blocks_.overlap, period);
    Frames to = Frames::of(piece.out, count, first * period - blocks_.overlap, period);
    if (blocks_.are_paired) from.gap = to.gap = blocks_.step();
    to.lowest = blocks_.overlap;
    const Marks marks(device, piece.rows * from.pitch);
    from.marking = marks.marking(from.pitch);
    transform_.convolve(piece.rows * count, from,
                        static_cast<char*>(spectra_.raw_data()) + piece.first_row * row_bytes,
                        row_bytes > 0 ? blocks_.length : 0, to);
    add_nonfinite_terms(device, {piece.rows, piece.in, from.marking, rows_from(taps_, piece.first_row),
                                 pitch_of(taps_), tap_marks_.marking(0), piece.out});
  }

 private:
  Blocks blocks_;
  Transform transform_;
  Array taps_;
  Marks tap_marks_;
  Array spectra_;
};

}  // namespace

std::unique_ptr<Stencil> overlap_save(const Device& device, const Array& taps, DType dtype, int64_t samples) {
  return std::make_unique<OverlapSave>(device, taps, dtype, blocks_for(taps.shape()[1], dtype, samples));
}

int64_t overlap_save_period(int64_t taps, DType dtype, int64_t samples) {
  return blocks_for(taps, dtype, samples).period();
}

}  // namespace isokern::detail
