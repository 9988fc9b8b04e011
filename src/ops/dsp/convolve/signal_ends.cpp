#include "ops/dsp/convolve/signal_ends.hpp"

#include <algorithm>
#include <array>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/math.hpp"
#include "isokern/sorting.hpp"
#include "isokern/statistics.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

/// A matrix as real numbers, with a third axis for the one or two parts of each element.
Array with_axis_of_parts(const Array& rows) {
  return is_complex(rows.dtype()) ? parts_of(rows) : rows.reshape({rows.shape()[0], rows.shape()[1], 1});
}

/// The samples before each row, and then those after it. Each is `distance` from its own end, which is all
/// that it depends on unless the rule says otherwise: a NaN at the other end must not reach it.
template <dsp::PadMode kPadding>
TracedList samples_beyond(std::span<const Traced> given) {
  using enum dsp::PadMode;
  const Traced &x = given[0], &reach = given[1], &number = given[2];
  const Traced n = x.extent(1);
  const Traced place = arange(2 * reach).expand_dims(1);
  const Traced is_before = place < reach;
  const Traced distance = where(is_before, reach - place, place - reach + 1);
  const Traced row = arange(x.extent(0)).expand_dims(1).expand_dims(2);
  const Traced part = arange(x.extent(2));
  const auto inward = [&](const Traced& k) {
    return x.at_clamped({row, where(is_before, k, n - 1 - k), part});
  };
  const auto real = [&](const Traced& whole) { return whole.astype(x.dtype()); };

  if constexpr (kPadding == constant) {
    return {where(row + place >= 0 && part == 0, real(number), 0)};
  } else if constexpr (kPadding == edge) {
    return {inward(0)};
  } else if constexpr (kPadding == wrap) {
    return {inward(n - 1 - (distance - 1) % n)};
  } else if constexpr (kPadding == symmetric || kPadding == antisymmetric) {
    const Traced k = (distance - 1) % (2 * n);
    const Traced value = inward(where(k < n, k, 2 * n - 1 - k));
    return {kPadding == symmetric ? value : where(k < n, -value, value)};
  } else if constexpr (kPadding == reflect || kPadding == antireflect) {
    const Traced period = 2 * (n - 1);
    const Traced k = distance % period;
    const Traced value = inward(where(k < n, k, period - k));
    if constexpr (kPadding == reflect) return {value};
    const Traced turned = where(k < n, value, 2 * inward(n - 1) - value);
    const Traced rise = real(2 * floor_divide(distance, period)) * (inward(n - 1) - inward(0));
    return {2 * inward(0) - where(distance < period, turned, turned + rise)};
  } else {
    const Traced slope =
        kPadding == smooth ? inward(0) - inward(1) : (inward(0) - inward(n - 1)) * real(number);
    return {inward(0) + real(distance) * slope};
  }
}

}  // namespace

Array continued_rows(const Array& rows, int64_t reach, dsp::PadMode padding, double cval) {
  using enum dsp::PadMode;
  constexpr std::array<InnerFunction, 9> kRules = {
      samples_beyond<constant>,    samples_beyond<edge>,          samples_beyond<wrap>,
      samples_beyond<symmetric>,   samples_beyond<antisymmetric>, samples_beyond<reflect>,
      samples_beyond<antireflect>, samples_beyond<smooth>,        samples_beyond<line>};
  const int64_t count = rows.shape()[0];
  const int64_t length = rows.shape()[1];
  // One sample has no period and no slope.
  if (length == 1 && padding >= reflect) padding = edge;
  double number = cval;
  if (padding == line) with_standard_floats([&] { number = 1 / static_cast<double>(length - 1); });

  const Array ends = Array::empty({count, 2 * reach}, rows.dtype(), rows.device());
  run_inner(kRules.at(static_cast<size_t>(padding)), {with_axis_of_parts(rows), reach, number},
            {with_axis_of_parts(ends)});
  Array continued = Array::empty({count, length + 2 * reach}, rows.dtype(), rows.device());
  copy(continued.slice(0, reach, 1), ends.slice(0, reach, 1));
  copy(continued.slice(reach, reach + length, 1), rows);
  copy(continued.slice(reach + length, length + 2 * reach, 1), ends.slice(reach, 2 * reach, 1));
  return continued;
}

Array background_of(const Device& device, const Array& rows, dsp::PadMode padding) {
  const Array values = [&] {
    if (padding == dsp::PadMode::mean) return isokern::mean(rows, {.axis = 1, .device = device});
    if (padding == dsp::PadMode::median) return isokern::quantile(rows, 0.5, {.axis = 1, .device = device});
    return isokern::reduce(rows, padding == dsp::PadMode::minimum ? Op::min : Op::max,
                           {.axis = 1, .device = device});
  }();
  return values.reshape({values.size(), 1});
}

void add_background(const Array& to, const Array& rows, const Array& background, int sign) {
  const auto add = [](std::span<const Traced> given) {
    const Traced &x = given[0], &level = given[1];
    // Complex taps make complex outputs of a real signal.
    return TracedList{
        where(arange(x.extent(2)) < level.extent(2), x + given[2].astype(x.dtype()) * level, x)};
  };
  run_inner(add, {with_axis_of_parts(rows), with_axis_of_parts(background), sign}, {with_axis_of_parts(to)});
}

}  // namespace isokern::detail

namespace isokern::dsp {

PadMode parse_pad_mode(std::string_view name) {
  constexpr std::array<std::string_view, 13> kNames = {
      "constant", "edge", "wrap", "symmetric", "antisymmetric", "reflect", "antireflect",
      "smooth",   "line", "mean", "median",    "minimum",       "maximum"};
  return detail::parse_choice<PadMode>("padding", name, kNames);
}

}  // namespace isokern::dsp
