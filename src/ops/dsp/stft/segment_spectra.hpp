#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "isokern/detail/function_ref.hpp"
#include "ops/dsp/fft/transform.hpp"
#include "ops/dsp/stft/segments.hpp"

// The spectra of detrended segments, in blocks that stay in the cache.
namespace isokern::detail {

/// The same segments of some rows. Several rows come only with all their segments.
struct SegmentBlock {
  int64_t first_row;
  int64_t rows;
  int64_t first;
  int64_t count;
};

/// How the segments of a call are cut into blocks, and who works on them. It decides no bit.
struct SegmentBlocking {
  /// For `all_rows` signals of `dtype` that have `all` segments each; neither is 0.
  SegmentBlocking(const Device& on, const Segments& segments, DType dtype, int64_t all_rows, int64_t all);

  /// Runs `body(task, rank)`, whose steps are for `worker`, on `threads` threads.
  void share(int64_t tasks, FunctionRef<void(int64_t, int)> body) const;

  Device device;
  /// `serial` if threads take whole blocks, which then stay in their own caches. Else the device.
  Device worker;
  int threads = 1;
  int64_t count;  ///< Of the largest block: a power of two, or all.
  int64_t rows;
};

/// Each thread takes a copy before any is used.
class SegmentSpectra {
 public:
  /// Segment t of a row of the contiguous matrix `signals` starts at sample t hop, and lies within it.
  template <class Options>
  SegmentSpectra(std::string_view operation, const SegmentBlocking& blocking, const Segments& segments,
                 const Options& options, double fs, Array signals, int64_t bins)
      : blocking_(blocking),
        segments_(segments),
        // One sample has no slope.
        detrend_(segments.length == 1 ? std::min(options.detrend, dsp::Detrend::constant) : options.detrend),
        signals_(std::move(signals)),
        bins_(bins),
        taper_(
            Taper::of(options.window, options.weights, segments.length, blocking.worker, signals_.dtype())),
        scale_(taper_->scale(operation, options.scaling, fs)),
        transform_(blocking.worker, segments.nfft, signals_.dtype()) {}

  /// The samples of `count` segments to a row, on the device.
  struct Stretch {
    Array samples;
    int64_t count;
  };

  /// A single signal stands for all rows.
  Stretch stretch_of(SegmentBlock block) const;

  /// (rows, segments, bins) on the device, until the next call.
  Array of(const Stretch& stretch);
  Array of(const SegmentBlock& block) { return of(stretch_of(block)); }

  /// (rows, branches, parts, bins) until the next call, if one kernel can make that: the sums of the
  /// spectra's bin_products() over blocks of the tree. `partner` is empty, or the spectra of a first signal.
  std::optional<Array> branch_sums(const Stretch& stretch, const Array& partner);

  /// Fills a contiguous `output` whose bins are along `axis` and whose frames are last. `finish` turns a
  /// block's spectra into its values, for which it has memory of the output's dtype to reuse.
  void store(const Array& output, int axis, FunctionRef<Array(const Array&, Array&)> finish) const;

 private:
  Array detrended(const Array& stretch, int64_t count);
  Frames windowed(Frames segments) const;
  Frames segments_in(const Stretch& stretch) const;
  Frames bins_in(const Array& memory) const;

  SegmentBlocking blocking_;
  Segments segments_;
  dsp::Detrend detrend_;
  Array signals_;
  int64_t bins_;
  std::shared_ptr<const Taper> taper_;
  double scale_;
  Transform transform_;
  Array times_;
  Array frames_;
  Array spectra_;
  Array sums_;
};

/// An array in `memory`, which is replaced if it is too small.
Array reused(Array& memory, const Shape& shape, DType dtype, const Device& device);

/// A view of the real (0) or imaginary (1) parts.
Array complex_part(const Array& numbers, int part);

/// A contiguous matrix of signals, with `lead` samples by that rule at each end, and then with zeros up to at
/// least `length`.
Array extended_signals(const Array& signals, dsp::Boundary boundary, int64_t lead, int64_t length);

}  // namespace isokern::detail
