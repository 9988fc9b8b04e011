#include "ops/dsp/convolve/integers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "isokern/error.hpp"
#include "isokern/reduce.hpp"
#include "ops/dsp/sweep/kernels.hpp"

namespace isokern::detail {
namespace {

/// float64 holds every integer of this many bits and a sign.
constexpr int kExactBits = 53;

int bits_of(int64_t count) { return std::bit_width(static_cast<uint64_t>(count)); }

/// Cuts both operands into signed digits so small that every method's error stays under a half, and adds
/// the rounded convolutions of their pairs. Most operands are a single digit.
class IntegerDigits final : public Stencil {
 public:
  IntegerDigits(const Device& on, const Array& taps, const OperandTypes& types, StencilMaker make,
                int64_t partitions)
      : make_(std::move(make)),
        term_bits_(bits_of(taps.shape()[1])),
        most_signal_bits_(8 * static_cast<int>(itemsize(types.signal))),
        tap_bits_(8 * static_cast<int>(itemsize(types.taps))) {
    device = on;
    // A pair's sums stay under 2^44, and an FFT's error under 100 u of that.
    const int room = std::max(46 - term_bits_ - bits_of(partitions - 1), 8);
    const Array own = taps.to(on);
    if (most_signal_bits_ + tap_bits_ + 2 > room) tap_bits_ = bits_in(own, "a tap");
    tap_width_ =
        tap_bits_ + 9 <= room || most_signal_bits_ + tap_bits_ + 2 <= room ? tap_bits_ + 1 : room / 2;
    signal_width_ = room - tap_width_;
    for (int place = 0; place <= tap_bits_; place += tap_width_)
      tap_digits_.push_back(tap_bits_ < tap_width_ ? own : tap_digit(own, place));
    add_pairs();
    geometry = pairs_[0].stencil->geometry;
    row_bytes = pairs_[0].stencil->row_bytes;
  }

  void run(const Piece& piece) override {
    const Array samples = as_vector(piece.in, piece.rows);
    const Array sums = as_vector(piece.out, piece.rows);
    const bool is_one_digit = most_signal_bits_ < signal_width_;
    signal_bits_ = std::max(signal_bits_, is_one_digit ? most_signal_bits_ : bits_in(samples, "a sample"));
    add_pairs();
    if (pairs_.size() == 1) {
      pairs_[0].stencil->run(piece);
      return add_rounded(sums, sums, false, 1, 1);
    }
    const Array digits = Array::empty(samples.shape(), DType::float64, device);
    const Array partial = Array::empty(sums.shape(), DType::float64, device);
    Piece of_digits = piece;
    of_digits.in.data = digits.raw_data();
    of_digits.out.data = partial.raw_data();
    for (const Pair& pair : pairs_) {
      take_digit(digits, samples, pair.signal_place, signal_width_);
      pair.stencil->run(of_digits);
      add_rounded(sums, partial, &pair != pairs_.data(), 1, std::ldexp(1.0, pair.place));
    }
    if (signal_bits_ + tap_bits_ + term_bits_ > kExactBits) bits_in(sums, "a result");
  }

 private:
  /// Places count bits.
  struct Pair {
    int signal_place;
    int place;
    std::unique_ptr<Stencil> stencil;
  };

  Array as_vector(const Rows& rows, int64_t count) const {
    return Array::wrap(rows.data, {count * rows.length}, DType::float64, device);
  }

  /// Those of the largest magnitude. Throws if float64 may have rounded that.
  int bits_in(const Array& numbers, std::string_view what) const {
    if (numbers.size() == 0) return 0;
    const ReduceOptions to_host{.device = device, .out = Array::empty({}, DType::float64)};
    const double least = isokern::min(numbers, to_host).item<double>();
    const double peak = std::max(-least, isokern::max(numbers, to_host).item<double>());
    if (peak < std::ldexp(1.0, kExactBits)) return bits_of(static_cast<int64_t>(peak));
    throw InvalidArgument(
        fmt::format("integers are convolved exactly up to the limit of 2^{}, and {} is {:.3g} in magnitude; "
                    "convert an operand to float64 for rounded results",
                    kExactBits, what, peak));
  }

  void add_rounded(const Array& to, const Array& from, bool adds, double inner, double outer) const {
    if (to.size() == 0) return;
    run_sweep(device, {.kind = SweepKind::add_rounded,
                       .dtype = DType::float64,
                       .lines = 1,
                       .width = to.size(),
                       .from = Frames::of({from.raw_data(), DType::float64, from.size()}),
                       .to = Frames::of({to.raw_data(), DType::float64, to.size()}),
                       .terms = adds ? 1 : 0,
                       .inner = inner,
                       .outer = outer});
  }

  void take_digit(const Array& digits, const Array& numbers, int place, int width) const {
    add_rounded(digits, numbers, false, std::ldexp(1.0, -place), 1);
    add_rounded(digits, numbers, true, std::ldexp(1.0, -place - width), -std::ldexp(1.0, width));
  }

  Array tap_digit(const Array& taps, int place) const {
    Array digits = Array::empty(taps.shape(), DType::float64, device);
    for (int64_t row = 0; row < taps.shape()[0]; ++row)
      take_digit(digits.slice(row, row + 1), taps.slice(row, row + 1), place, tap_width_);
    return digits;
  }

  /// A digit that a stream needs only later was zero until then, so its stencils can start there.
  void add_pairs() {
    for (; next_place_ <= signal_bits_; next_place_ += signal_width_) {
      for (int place = next_place_; const Array& digits : tap_digits_)
        pairs_.push_back({next_place_, std::exchange(place, place + tap_width_), make_(digits)});
    }
    // From the highest place down, every partial sum is exact if the last one is.
    std::ranges::sort(pairs_, std::greater(), &Pair::place);
  }

  StencilMaker make_;
  int term_bits_;
  int most_signal_bits_;
  int tap_bits_;
  int signal_bits_ = 0;  ///< Of the largest sample so far.
  int tap_width_ = 0;    ///< Of a digit, with its sign.
  int signal_width_ = 0;
  int next_place_ = 0;
  std::vector<Array> tap_digits_;
  std::vector<Pair> pairs_;
};

}  // namespace

std::unique_ptr<Stencil> exact_for_integers(const Device& device, const Array& taps,
                                            const OperandTypes& types, StencilMaker make,
                                            int64_t partitions) {
  if (!types.are_integers) return make(taps);
  return std::make_unique<IntegerDigits>(device, taps, types, std::move(make), partitions);
}

}  // namespace isokern::detail
