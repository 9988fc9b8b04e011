#include "ops/dsp/fft/ptx/edges.hpp"

#include <cstddef>

#include "ops/dsp/fft/ptx/arithmetic.hpp"
#include "ops/dsp/segment_formulas.hpp"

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
constexpr Buffer kPartner{Space::table, offsetof(StageLaunch, steps.partner)};

Complex made_real(const Complex& value, const Guard& is_real) {
  return {value.x, select(value.y, Real{}, is_real)};
}

}  // namespace

Index Edges::branch_number(const Index& in_group) const {
  return tracer_.group() * (variant_.group_lines / variant_.branch) + in_group;
}

Edges::Line Edges::line(const Index& branch, const Index& member) const {
  const Index per_row = tracer_.word(offsetof(StageLaunch, input.per_row));
  const Index transforms = tracer_.word(offsetof(StageLaunch, stage.transforms));
  const Index branches = (per_row + (variant_.branch - 1)) / variant_.branch;
  const Index number = branch_number(branch);
  const Index frame = number % branches * variant_.branch + member;
  const Index transform = number / branches * per_row + frame;
  return {(frame < per_row) & (transform < transforms), minimum(transform, transforms - 1), 0, 0};
}

Edges::Line Edges::line(const Index& in_group) const {
  if (variant_.branch > 0) return line(in_group / variant_.branch, in_group % variant_.branch);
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
  if (variant_.has_window_pairs) {
    const Complex weights = tracer_.load(kWindow, point, is_wanted);
    return {value.x * weights.x, value.y * weights.y};
  }
  const Index number = point * side.parts();
  const Guard has_second = side.window_length % 2 == 0 ? Guard{} : number + 1 < side.window_length;
  const Real first = value.x * tracer_.load_real(kWindow, number, is_wanted);
  if (side.parts() == 1) return {first, {}};
  return made_real({first, value.y * tracer_.load_real(kWindow, number + 1, is_wanted & has_second)},
                   !has_second);
}

Index Edges::point_of(const Line& line, const Index& index) const {
  return line.column + index * (int64_t{variant_.stride} * variant_.rest);
}

Complex Edges::read(const Line& line, const Index& index, const Guard& is_due) const {
  const Index point = point_of(line, index);
  const Guard is_wanted = is_due & (point < variant_.input.end);
  return variant_.input.real_length != 0 ? packed(line, point, is_wanted) : fetch(line, point, is_wanted);
}

Complex Edges::weighted(const Line& line, const Index& index, Complex value, const Guard& is_due) const {
  const Side& side = variant_.input;
  const Index point = point_of(line, index);
  const Guard is_wanted = is_due & (point < side.end);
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

Edges::Bin Edges::made_bin(const Line& line, const Index& bin, const Complex& value) const {
  const Side& side = variant_.output;
  const bool is_cut = side.end < int64_t{variant_.stride} * variant_.length * variant_.rest;
  const Guard is_wanted = (is_cut ? bin < side.end : Guard{}) & !(bin < side.lowest);
  const Guard is_real = side.real_length != 0 ? bin < 1 : Guard{.holds = false};
  return {bin, made_real(finished(line, bin, value, is_wanted), is_real), is_wanted};
}

std::array<Edges::Bin, 2> Edges::made_bins(const Line& line, const Index& bin, const Complex& value,
                                           const Complex& mirror) const {
  const int64_t points = variant_.output.real_length / 2;
  const Guard is_wanted = bin < points / 2 + 1;
  const Index other = points - bin;
  const Complex low = finished(line, bin, value, is_wanted);
  // The transform's bin 0 also stands for the one past its last.
  const Complex high = finished(line, select(other, 0, bin < 1), mirror, is_wanted);
  const Complex low_root = tracer_.load(kRealRoots, bin, is_wanted);
  const Complex high_root = tracer_.load(kRealRoots, other, is_wanted);
  return {Bin{bin, made_real(real_bin(low, high, low_root), bin < 1), is_wanted},
          Bin{other, made_real(real_bin(high, low, high_root), bin < 1), is_wanted}};
}

void Edges::write(const Line& line, const Bin& bin) const {
  const Access at =
      access(variant_.output, offsetof(StageLaunch, output), line, bin.number, line.exists & bin.is_wanted);
  if (variant_.output.in_pairs) return tracer_.store(kDestination, at.x, bin.value, at.has_x);
  tracer_.store(kDestination, at.x, bin.value.x, at.has_x);
  tracer_.store(kDestination, at.y, bin.value.y, at.has_y);
}

std::vector<Real> Edges::products(const Line& line, const Bin& bin) const {
  std::vector<Real> parts = {bin.value.x, bin.value.y};
  if (variant_.has_partner) {
    const Complex first = tracer_.load(kPartner, line.transform * variant_.output.end + bin.number, {});
    parts.insert(parts.begin(), {first.x, first.y});
  }
  std::vector<Real> terms = bin_products<Real>(parts);
  // Adding +0 would flip the sign of a negative zero.
  for (Real& term : terms) term = select(literal(-0.0), term, line.exists);
  return terms;
}

void Edges::write_sum(const Index& branch, int64_t part, const Index& bin, const Real& sum) const {
  const Index row = branch_number(branch) * (variant_.has_partner ? 2 : 1) + part;
  tracer_.store(kDestination, row * variant_.output.end + bin, sum, line(branch, 0).exists);
}

}  // namespace isokern::detail::fft_ptx
