#include "ops/dsp/fft/ptx/edges.hpp"

#include <cstddef>

#include "ops/dsp/fft/ptx/arithmetic.hpp"

namespace isokern::detail::fft_ptx {
namespace {

using dialect::Framing;

constexpr Buffer kSource{Space::global, offsetof(StageLaunch, source)};
constexpr Buffer kSourceFactors{Space::table, offsetof(StageLaunch, source_factors)};
constexpr Buffer kDestination{Space::global, offsetof(StageLaunch, destination)};
constexpr Buffer kDestinationFactors{Space::table, offsetof(StageLaunch, destination_factors)};
constexpr Buffer kWindow{Space::table, offsetof(StageLaunch, window)};
constexpr Buffer kRealRoots{Space::table, offsetof(StageLaunch, real_roots)};
constexpr Buffer kSpectrum{Space::table, offsetof(StageLaunch, spectrum)};

Complex made_real(const Complex& value, const Guard& is_real) {
  return {value.x, select(value.y, Real{}, is_real)};
}

}  // namespace

Edges::Line Edges::line(const Index& in_group) const {
  const Index number = tracer_.group() * variant_.group_lines + in_group;
  const Index interleaved =
      variant_.is_interleaved ? tracer_.word(offsetof(StageLaunch, stage.interleaved)) : Index(1);
  const Index counted = number / variant_.sides();
  const Index columns = counted / interleaved;
  const Index transform = columns / variant_.columns * interleaved + counted % interleaved;
  Index column = columns % variant_.columns;
  if (variant_.sides() == 2) {
    const int64_t sum = variant_.output.real_length / 2 % variant_.stride;
    column = select(sum / 2 + variant_.stride - column, (sum + 1) / 2 + column, in_group % 2 < 1) %
             variant_.stride;
  }
  const Index transforms = tracer_.word(offsetof(StageLaunch, stage.transforms));
  return {transform < transforms, minimum(transform, transforms - 1), column, column / variant_.stride};
}

Index Edges::bin_of(const Line& line, const Index& index) const {
  return line.column + line.offset * (int64_t{variant_.length - 1} * variant_.stride) +
         index * variant_.stride;
}

Edges::Access Edges::access(const Side& side, size_t framing, const Line& line, const Index& point,
                            const Guard& is_wanted) const {
  const auto field = [&](size_t place) { return tracer_.word(framing + place); };
  const Index number = field(offsetof(Framing, first_line)) + line.transform;
  const Index per_row = side.has_frames ? field(offsetof(Framing, per_row)) : Index(1);
  const Index frame = number % per_row;
  const Index start = field(offsetof(Framing, first)) + frame * field(offsetof(Framing, hop));
  const Index row =
      number / per_row * field(offsetof(Framing, pitch)) + frame * field(offsetof(Framing, skip));
  const Index along = point * (side.step != 0 ? Index(side.step) : field(offsetof(Framing, step)));
  const Index gap = field(offsetof(Framing, gap));
  const auto is_there = [&](const Index& position) {
    return side.overruns ? is_wanted & (position < field(offsetof(Framing, length))) : is_wanted;
  };
  return {row + start + along, row + start + gap + along, is_there(start + along),
          side.has_gap ? is_there(start + gap + along) : Guard{.holds = false}};
}

Complex Edges::fetch(const Line& line, const Index& point, const Guard& is_wanted) const {
  const Access at = access(variant_.input, offsetof(StageLaunch, input), line, point, is_wanted);
  if (variant_.input.in_pairs) return tracer_.load(kSource, at.x, at.has_x);
  return {tracer_.load_real(kSource, at.x, at.has_x), tracer_.load_real(kSource, at.y, at.has_y)};
}

Complex Edges::packed(const Line& line, const Index& point, const Guard& is_wanted) const {
  const int64_t length = variant_.input.real_length;
  if (variant_.input.has_mirrors()) {
    const Complex bin = made_real(fetch(line, point, is_wanted), point < 1);
    const Complex mirror = made_real(fetch(line, length / 2 - point, is_wanted), point < 1);
    return packed_bin(bin, mirror, tracer_.load(kRealRoots, point, is_wanted));
  }
  const Guard is_given = point < length / 2 + 1;
  const Complex bin = made_real(fetch(line, select(length - point, point, is_given), is_wanted), point < 1);
  return {bin.x, select(Real{} - bin.y, bin.y, is_given)};
}

Complex Edges::windowed(const Complex& value, const Index& point, const Guard& is_wanted) const {
  const Side& side = variant_.input;
  const Index number = point * (side.in_pairs || side.has_gap ? 2 : 1);
  const Guard has_second = side.window_length % 2 == 0 ? Guard{} : number + 1 < side.window_length;
  const Real first = value.x * tracer_.load_real(kWindow, number, is_wanted);
  if (!side.in_pairs && !side.has_gap) return {first, {}};
  return made_real({first, value.y * tracer_.load_real(kWindow, number + 1, is_wanted & has_second)},
                   !has_second);
}

Complex Edges::read(const Line& line, const Index& index, const Guard& is_due) const {
  const Side& side = variant_.input;
  const Index point = line.column + index * (int64_t{variant_.stride} * variant_.rest);
  const Guard is_wanted = is_due & (point < side.end);
  Complex value = side.real_length != 0 ? packed(line, point, is_wanted) : fetch(line, point, is_wanted);
  if (side.window_length != 0) value = windowed(value, point, is_wanted);
  if (side.exchanged) value = exchanged(value);
  return side.has_factors ? times(value, tracer_.load(kSourceFactors, point, is_wanted)) : value;
}

Index Edges::spectrum_start(const Line& line) const {
  if (!variant_.has_spectra) return 0;
  return (tracer_.word(offsetof(StageLaunch, stage.first_transform)) + line.transform) /
         tracer_.word(offsetof(StageLaunch, stage.transforms_per_row)) *
         tracer_.word(offsetof(StageLaunch, stage.spectrum_pitch));
}

Complex Edges::turned(const Line& line, const Index& bin, const Complex& value, const Guard& is_due) const {
  return exchanged(times(value, tracer_.load(kSpectrum, spectrum_start(line) + bin, is_due)));
}

Complex Edges::finished(const Line& line, const Index& bin, Complex value, const Guard& is_wanted) const {
  const Side& side = variant_.output;
  if (side.has_factors)
    value = times(value, tracer_.load(kDestinationFactors, spectrum_start(line) + bin, is_wanted));
  if (side.exchanged) value = exchanged(value);
  return scaled(value, tracer_.number(offsetof(StageLaunch, scale)));
}

void Edges::put(const Line& line, const Index& bin, const Complex& value, const Guard& is_wanted) const {
  const Access at =
      access(variant_.output, offsetof(StageLaunch, output), line, bin, line.exists & is_wanted);
  if (variant_.output.in_pairs) return tracer_.store(kDestination, at.x, value, at.has_x);
  tracer_.store(kDestination, at.x, value.x, at.has_x);
  tracer_.store(kDestination, at.y, value.y, at.has_y);
}

void Edges::write(const Line& line, const Index& bin, const Complex& value) const {
  const Side& side = variant_.output;
  const bool is_cut = side.end < int64_t{variant_.stride} * variant_.length * variant_.rest;
  const Guard is_wanted = (is_cut ? bin < side.end : Guard{}) & !(bin < side.lowest);
  const Guard is_real = side.real_length != 0 ? bin < 1 : Guard{.holds = false};
  put(line, bin, made_real(finished(line, bin, value, is_wanted), is_real), is_wanted);
}

void Edges::write_with_mirror(const Line& line, const Index& bin, const Complex& value,
                              const Complex& mirror) const {
  const int64_t points = variant_.output.real_length / 2;
  const Guard is_wanted = bin < points / 2 + 1;
  const Index other = points - bin;
  const Complex low = finished(line, bin, value, is_wanted);
  // The transform's bin 0 also stands for the one past its last.
  const Complex high = finished(line, select(other, 0, bin < 1), mirror, is_wanted);
  const Complex low_root = tracer_.load(kRealRoots, bin, is_wanted);
  const Complex high_root = tracer_.load(kRealRoots, other, is_wanted);
  put(line, bin, made_real(real_bin(low, high, low_root), bin < 1), is_wanted);
  put(line, other, made_real(real_bin(high, low, high_root), bin < 1), is_wanted);
}

}  // namespace isokern::detail::fft_ptx
