#include <fmt/format.h>

#include <array>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "mpi/halo.hpp"
#include "ops/arrays/front.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/convolve/modes.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail::distributed {
namespace {

/// Who computes which outputs from which samples. Outputs are indexed as in the full convolution, of a
/// circular one's signal with its wrapped ends.
struct Split {
  std::vector<int64_t> starts;
  Outputs wanted;
  int64_t before = 0;  ///< The samples that wrap around to the front.
  int64_t padded;      ///< The signal's length with both wrapped ends.
  Gearing gearing{};

  Interval outputs_of(int rank) const {
    const bool is_last = rank + 2 == std::ssize(starts);
    return Interval{std::min(starts[rank], wanted.count),
                    is_last ? wanted.count : std::min(starts[rank + 1], wanted.count)}
        .shifted(wanted.first);
  }

  /// Blocks are tied to the index in the whole signal, so their periods are taken whole.
  Interval samples_for(const Interval& outputs) const {
    if (outputs.size() == 0) return {0, 0};
    const Interval reach{outputs.first / gearing.out_step * gearing.in_step + gearing.reach_first,
                         (outputs.end - 1) / gearing.out_step * gearing.in_step + gearing.reach_end};
    return reach.within({0, padded}).shifted(-before);
  }

  /// A rank's outputs in three: those in the middle need its own samples alone.
  std::array<Interval, 3> thirds_of(int rank) const {
    const Interval all = outputs_of(rank);
    const int64_t first = ceil_div(starts[rank] + before - gearing.reach_first, gearing.in_step);
    const int64_t end = floor_div(starts[rank + 1] + before - gearing.reach_end, gearing.in_step) + 1;
    Interval middle = all.within({first * gearing.out_step, end * gearing.out_step});
    if (middle.size() == 0) middle = {all.end, all.end};
    return {{{all.first, middle.first}, middle, {middle.end, all.end}}};
  }
};

Stretch as_row(const Array& vector, int64_t first) { return {vector.reshape({1, vector.size()}), first}; }

void convolve_with_halos(Call& call, Split split, Stencil& stencil, const Array& samples,
                         const Array& target) {
  split.gearing = stencil.gearing;
  const std::vector<Array> halos = fetch(call, samples, split.starts, [&](int rank) {
    const auto thirds = split.thirds_of(rank);
    return std::vector{split.samples_for(thirds[0]), split.samples_for(thirds[2])};
  });
  const auto thirds = split.thirds_of(call.rank());
  for (size_t k = 0; k < thirds.size(); ++k) {
    const Interval place = thirds[k].shifted(-thirds[0].first);
    const int64_t first = k == 1 ? split.starts[call.rank()] : split.samples_for(thirds[k]).first;
    apply(stencil, as_row(k == 1 ? samples : halos[k / 2], first + split.before),
          as_row(target.slice(place.first, place.end), thirds[k].first));
  }
}

}  // namespace

Array convolve(const Ranks& ranks, const Array& part, const Array& taps,
               const dsp::ConvolveOptions& options) {
  return Call::run(ranks, "convolve", [&](Call& call) {
    if (part.rank() != 1 || taps.rank() != 1) {
      throw InvalidArgument(
          fmt::format("convolve: a part and the taps must be vectors, not of shapes {} and {}",
                      format_shape(part.shape()), format_shape(taps.shape())));
    }
    resolve_axis("convolve", options.axis, 1);
    const int64_t count = checked_range<int64_t>("convolve", "the number of taps", taps.size(), 1, kMostTaps);
    const DType dtype = common_dtype(part.dtype(), taps.dtype());
    const Device device = signal_device(options.device, part, dtype);
    call.expect_alike({{"the dtype", static_cast<uint64_t>(part.dtype())},
                       {"the taps' dtype", static_cast<uint64_t>(taps.dtype())},
                       {"the taps", hash_of(digest(taps))},
                       {"the mode", static_cast<uint64_t>(options.mode)},
                       {"the method", static_cast<uint64_t>(options.method)}});
    const std::vector<int64_t> starts = call.starts_of(part.size());
    const int64_t total = starts.back();
    Split split{starts, outputs_of("convolve", options.mode, total, count), 0, total};
    if (options.mode == dsp::Mode::circular)
      split = {starts, {count - 1, total}, count / 2, total + count - 1};
    const Interval own = split.outputs_of(call.rank());
    Output output("convolve", options.out, {own.size()}, dtype, part.device());
    for (const Array& input : {part, taps}) output.forbid_overlap(input);

    const dsp::Method method = options.method != dsp::Method::automatic
                                   ? options.method
                                   : method_for(total, part.dtype(), count, taps.dtype());
    if (method == dsp::Method::fft && count > total) {
      // The signal then serves as the filter, so every rank needs all of it.
      const Array signal =
          fetch(call, part.contiguous(), starts, [&](int) { return std::vector<Interval>{{0, total}}; })[0];
      const Interval place = own.shifted(-split.wanted.first);
      copy(output.target(),
           dsp::convolve(signal, taps, {options.mode, method, -1, device}).slice(place.first, place.end));
    } else {
      const Array kernel = rows_of(taps, dtype);
      const auto stencil = method == dsp::Method::direct ? polyphase(device, kernel)
                                                         : overlap_save(device, kernel, dtype, split.padded);
      convolve_with_halos(call, split, *stencil, rows_of(part, dtype).reshape({part.size()}),
                          output.target());
    }
    return std::move(output).finish();
  });
}

}  // namespace isokern::detail::distributed
