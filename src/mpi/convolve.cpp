#include <fmt/format.h>

#include <array>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "mpi/halo.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/modes.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/time_axis.hpp"

namespace isokern::detail::distributed {
namespace {

/// Who computes which outputs from which samples. Outputs are indexed as in the full convolution, of a
/// circular one's signal with its wrapped ends.
struct Split {
  std::vector<int64_t> starts;
  Outputs wanted;
  int64_t before = 0;  ///< The samples that wrap around to the front.
  int64_t padded;      ///< The signal's length with both wrapped ends.
  StencilGeometry geometry{};

  Interval outputs_of(int rank) const {
    const bool is_last = rank + 2 == std::ssize(starts);
    return Interval{std::min(starts[rank], wanted.count),
                    is_last ? wanted.count : std::min(starts[rank + 1], wanted.count)}
        .shifted(wanted.first);
  }

  /// Blocks are tied to the index in the whole signal, so their periods are taken whole.
  Interval samples_for(const Interval& outputs) const {
    if (outputs.size() == 0) return {0, 0};
    const Interval reach{outputs.first / geometry.out_step * geometry.in_step + geometry.reach_first,
                         (outputs.end - 1) / geometry.out_step * geometry.in_step + geometry.reach_end};
    return reach.within({0, padded}).shifted(-before);
  }

  /// A rank's outputs in three: those in the middle need its own samples alone.
  std::array<Interval, 3> thirds_of(int rank) const {
    const Interval all = outputs_of(rank);
    const int64_t first = ceil_div(starts[rank] + before - geometry.reach_first, geometry.in_step);
    const int64_t end = floor_div(starts[rank + 1] + before - geometry.reach_end, geometry.in_step) + 1;
    Interval middle = all.within({first * geometry.out_step, end * geometry.out_step});
    if (middle.size() == 0) middle = {all.end, all.end};
    return {{{all.first, middle.first}, middle, {middle.end, all.end}}};
  }
};

Stretch as_row(const Array& vector, int64_t first) { return {vector.reshape({1, vector.size()}), first}; }

void convolve_with_halos(Call& call, Split split, Stencil& stencil, int64_t row, const Array& samples,
                         const Array& target) {
  split.geometry = stencil.geometry;
  const std::vector<Array> halos = fetch(call, samples, split.starts, [&](int rank) {
    const auto thirds = split.thirds_of(rank);
    return std::vector{split.samples_for(thirds[0]), split.samples_for(thirds[2])};
  });
  const auto thirds = split.thirds_of(call.rank());
  for (size_t k = 0; k < thirds.size(); ++k) {
    const Interval place = thirds[k].shifted(-thirds[0].first);
    const int64_t first = k == 1 ? split.starts[call.rank()] : split.samples_for(thirds[k]).first;
    apply(stencil, as_row(k == 1 ? samples : halos[k / 2], first + split.before),
          as_row(target.slice(place.first, place.end), thirds[k].first), row);
  }
}

/// Of a matrix with a row for each signal, or one for all.
Array row_of(const Array& rows, int64_t row) {
  if (rows.shape()[0] == 1) row = 0;
  return rows.slice(row, row + 1).reshape({rows.shape()[1]});
}

/// With more taps than samples the signal serves as the filter, so every rank needs all of it.
Array convolve_gathered(Call& call, const Split& split, const Array& samples, const Array& taps,
                        const OperandTypes& types, const dsp::ConvolveOptions& options) {
  const auto all = [&](int) { return std::vector<Interval>{{0, split.starts.back()}}; };
  const Array whole = fetch(call, samples, split.starts, all)[0];
  const Interval place = split.outputs_of(call.rank()).shifted(-split.wanted.first);
  return convolved("convolve", whole, taps, types, options).slice(place.first, place.end);
}

dsp::Samples convolve_part(Call& call, const Operands& operands, const dsp::ConvolveOptions& options) {
  const Array& part = operands.signal;
  const int64_t count = checked_range<int64_t>("convolve", "the number of taps", operands.taps.shape().back(),
                                               1, dsp::kMaxTaps);
  const Device device = signal_device(options.device, part, operands.dtype);
  call.expect_alike({{"the dtype", static_cast<uint64_t>(part.dtype())},
                     {"the channels", hash_of(format_shape(operands.result_for(0).shape))},
                     {"the taps' dtype", static_cast<uint64_t>(operands.taps.dtype())},
                     {"the taps", hash_of(digest(operands.taps))},
                     {"the mode", static_cast<uint64_t>(options.mode)},
                     {"the method", static_cast<uint64_t>(options.method)}});
  const std::vector<int64_t> starts = call.starts_of(part.shape().back());
  const int64_t total = starts.back();
  Split split{starts, outputs_of("convolve", options.mode, total, count), 0, total};
  if (options.mode == dsp::Mode::circular) split = {starts, {count - 1, total}, count / 2, total + count - 1};
  Output output("convolve", options.out, operands.result_for(split.outputs_of(call.rank()).size()),
                part.device());
  for (const Array& input : {part, operands.taps}) output.forbid_overlap(input);
  const RowOutput sums(output.target(), operands.axis);

  const dsp::Method method = options.method != dsp::Method::automatic
                                 ? options.method
                                 : method_for(total, part.dtype(), count, operands.taps.dtype());
  const Array rows = operands.all_rows(part);
  const Array kernel = operands.distinct_rows(operands.taps);
  const bool gathers = method == dsp::Method::fft && count > total;
  const auto stencil = gathers ? nullptr : convolution(device, method, kernel, operands.types, split.padded);
  for (int64_t row = 0; row < rows.shape()[0]; ++row) {
    const Array target = row_of(sums.rows(), row);
    if (gathers) {
      copy(target, convolve_gathered(call, split, row_of(rows, row), row_of(kernel, row), operands.types,
                                     {options.mode, method, -1, device}));
    } else {
      convolve_with_halos(call, split, *stencil, row, row_of(rows, row), target);
    }
  }
  sums.finish();
  return {std::move(output).finish(), operands.gives_frames};
}

}  // namespace

dsp::Samples convolve(const Ranks& ranks, const dsp::Samples& part, const dsp::Samples& taps,
                      const dsp::ConvolveOptions& options) {
  dsp::Samples result;
  Call::run(ranks, "convolve", [&](Call& call) {
    // The shape of a part says nothing of the whole.
    for (const dsp::Samples* operand : {&part, &taps}) {
      if (options.axis || operand->rank() < 2 || are_frames(*operand)) continue;
      throw InvalidArgument(fmt::format("convolve: the shape {} is not a vector; pass the axis of time",
                                        format_shape(operand->shape())));
    }
    return result = convolve_part(call, Operands("convolve", part, taps, options.axis), options);
  });
  return result;
}

}  // namespace isokern::detail::distributed
