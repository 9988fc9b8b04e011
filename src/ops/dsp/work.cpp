#include "ops/dsp/work.hpp"

#include <bit>

#include "ops/dsp/fft/factors.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {
namespace {

double doublings_in(int64_t length) { return static_cast<double>(std::bit_width<uint64_t>(length - 1)); }

double bytes_in(const Array& array) { return static_cast<double>(array.size_bytes()); }

}  // namespace

Work transform_work(const Array& other, const Array& transformed, int64_t length) {
  const bool has_radices = std::has_single_bit<uint64_t>(length) || !radices_of(length).empty();
  const int64_t factor = has_radices ? 1 : tuning::dsp::kBluesteinFactor;
  return {
      other.size_bytes() + transformed.size_bytes(),
      bytes_in(transformed) * doublings_in(length) * static_cast<double>(factor) * tuning::dsp::kTransformNs,
      length * itemsize(transformed.dtype()) * factor};
}

Work direct_work(const Array& signal, const Array& output, int64_t terms) {
  return {signal.size_bytes() + output.size_bytes(),
          (bytes_in(signal) + bytes_in(output)) * tuning::dsp::kMoveNs +
              bytes_in(output) * static_cast<double>(terms) * tuning::dsp::kProductNs,
          terms * itemsize(output.dtype())};
}

Work overlap_save_work(const Array& signal, const Array& taps, const Array& output, int64_t length) {
  return {signal.size_bytes() + taps.size_bytes() + output.size_bytes(),
          bytes_in(output) * doublings_in(length) * tuning::dsp::kOverlapSaveNs,
          taps.size() * itemsize(output.dtype()) * tuning::dsp::kBlockPerTap};
}

}  // namespace isokern::detail
