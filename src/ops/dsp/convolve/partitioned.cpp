#include <algorithm>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/nonfinite/kernels.hpp"
#include "ops/dsp/nonfinite/marks.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/sweep/kernels.hpp"

namespace isokern::detail {
namespace {

/// Output block b is the second half of the inverse transform of sum_p H[p] X[b - p], where H[p] is the
/// transform of partition p and X[b] that of the blocks b - 1 and b.
class Partitioned final : public Stencil {
 public:
  Partitioned(const Device& on, const Array& taps, DType dtype, int64_t rows, int64_t block)
      : transform_(on, 2 * block, block % 2 == 0 ? dtype : complex_dtype(dtype)),
        dtype_(dtype),
        block_(block),
        partitions_(ceil_div(taps.shape()[1], block)),
        line_bytes_(transform_.bins() * itemsize(complex_dtype(dtype))),
        batch_(std::max<int64_t>(batch_bytes(on, Scratch::sparing) / 2 / line_bytes_ / rows, 1)),
        taps_(taps.to(on)),
        tap_marks_(on, 2 * taps.shape()[1]),
        marks_(on, 2 * (rows * batch_ + 1) * block) {
    device = on;
    geometry = {block, block, -block, block};
    row_bytes = slots() * line_bytes_;
    expect_launchable(on, row_bytes);
    ring_ = Array::zeros({rows, slots() * transform_.bins()}, complex_dtype(dtype), on);
    waiting_ = Array::zeros({rows, batch_ * block + taps.shape()[1] - 1}, dtype, on);
    marks_.clear();
    prepare_spectra(taps_);
  }

  void run(const Piece& piece) override {
    const int64_t bins = transform_.bins();
    const int64_t end = ceil_div(piece.out.first + piece.out.length, block_);
    const Rows ring = whole_rows(ring_.slice(piece.first_row, piece.first_row + piece.rows));
    const void* spectra = rows_from(spectra_, piece.first_row).data;
    marks_.renew();
    const Marking marking = marks_.marking(piece.in.length * piece.in.parts());
    const auto sums =
        scratch_bytes(device, piece.rows * std::min(batch_, end - piece.out.first / block_) * line_bytes_);
    const Frames summed = Frames::of({sums.get(), ring.dtype, bins});
    for (int64_t first = piece.out.first / block_, count = 0; first < end; first += count) {
      const int64_t slot = first % slots();
      count = std::min({batch_, end - first, slots() - slot});
      const int64_t lines = piece.rows * count;
      const Frames newest = Frames::of(ring, count, slot * bins, bins);
      transform_.forward(lines, Frames::of(piece.in, count, (first - 1) * block_, block_).screened(marking),
                         newest, 1);
      run_sweep(device, {SweepKind::mix, dtype_, lines, bins, newest, summed, spectra, partitions_,
                         pitch_of(spectra_)});
      transform_.inverse(lines, summed, second_halves(piece.out, first, count), 1);
      add_nonfinite_terms(
          device, {piece.rows, piece.in, marking, rows_from(taps_, piece.first_row), pitch_of(taps_),
                   tap_marks_.marking(0), piece.out, rows_from(waiting_, piece.first_row), first * block_,
                   std::min(count * block_, piece.out.first + piece.out.length - first * block_)});
    }
  }

 private:
  /// A real transform takes samples in pairs, of which an odd block would cut one.
  bool pairs_samples() const { return !is_complex(dtype_) && block_ % 2 == 0; }
  int64_t slots() const { return partitions_ - 1 + batch_; }

  void prepare_spectra(const Array& taps) {
    const int64_t rows = taps.shape()[0];
    spectra_ = Array::empty({rows, partitions_ * transform_.bins()}, complex_dtype(dtype_), device);
    const Array padded = Array::zeros({partitions_ * block_}, taps.dtype(), device);
    const Frames partitions = Frames::of({padded.raw_data(), taps.dtype(), block_});
    double scale = 0;
    with_standard_floats([&] { scale = 0.5 / static_cast<double>(block_); });
    for (int64_t row = 0; row < rows; ++row) {
      copy(padded.slice(0, taps.shape()[1]), taps.slice(row, row + 1).reshape({taps.shape()[1]}));
      transform_.forward(
          partitions_, partitions.screened(tap_marks_.marking(partitions.pitch)),
          Frames::of({spectra_.slice(row, row + 1).raw_data(), spectra_.dtype(), transform_.bins()}), scale);
    }
  }

  Frames second_halves(const Rows& out, int64_t first, int64_t count) const {
    Frames halves = Frames::of(out, count, (first - 1) * block_, block_);
    halves.lowest = pairs_samples() ? block_ / 2 : block_;
    return halves;
  }

  Transform transform_;
  DType dtype_;
  int64_t block_;
  int64_t partitions_;
  int64_t line_bytes_;
  int64_t batch_;  ///< The most blocks of a row that are transformed at once.
  Array taps_;
  Marks tap_marks_;
  Marks marks_;
  Array spectra_;
  Array ring_;
  Array waiting_;
};

}  // namespace

std::unique_ptr<Stencil> partitioned(const Device& device, const Array& taps, DType dtype, int64_t rows,
                                     int64_t block) {
  return std::make_unique<Partitioned>(device, taps, dtype, rows, block);
}

}  // namespace isokern::detail
