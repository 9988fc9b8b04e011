#pragma once

#include "core/placement.hpp"
#include "ops/dsp/segment_formulas.hpp"
#include "ops/dsp/stft/segments.hpp"
#include "ops/fuse/inner.hpp"

// The formulas that decide the bits of welch() and spectrogram() alike.
namespace isokern::detail {

/// A vector with 2 for each bin that stands for its mirror image too, and 1 for the others.
inline Array images_of_bins(const Device& device, const Segments& segments, int64_t bins, DType dtype) {
  Array images = Array::empty({bins}, dtype, memory_of(device));
  run_inner(
      [](std::span<const Traced> ends) {
        const Traced bin = arange(ends[0]);
        return TracedList{1 + (bin > 0 && bin < ends[1])};
      },
      {bins, bins < segments.nfft ? (segments.nfft + 1) / 2 : 0}, {images});
  return images;
}

}  // namespace isokern::detail
