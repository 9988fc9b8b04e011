#pragma once

#include <compare>
#include <cstdint>
#include <memory>

#include "isokern/device.hpp"
#include "isokern/dsp/stft.hpp"
#include "ops/dsp/frames.hpp"

namespace isokern::detail {

/// A back end's tables for one length that has radices.
struct FftTables {
  virtual ~FftTables() = default;

  int64_t length = 0;
  DType dtype{};  ///< Complex.
  int64_t bytes = 0;
};

/// Forward transforms of lines.
struct FftJob {
  const FftTables* tables;
  int64_t lines;
  Frames from;
  Frames to;
  double scale = 1;  ///< Applied last.

  /// If given, the bins are multiplied by these, have their parts exchanged, and are transformed again.
  const void* spectrum = nullptr;
  int64_t spectrum_pitch = 0;  ///< From one row's to the next's.
};

/// What one kernel may do around the forward transforms of windowed segments (segment_formulas.hpp).
struct SegmentSteps {
  /// Comes before the window, and is over as many samples.
  dsp::Detrend detrend = dsp::Detrend::none;
  /// If not 0, a power of two. The bin_products() of each so many segments of a row are then added, and
  /// written as contiguous (rows, branches, parts, bins) in place of the spectra.
  uint32_t branch = 0;
  /// For cross products, the contiguous spectra of the first signal.
  const void* partner = nullptr;
};

/// What tables depend on, beside the device's name.
struct TableHome {
  const void* context = nullptr;
  int64_t group_threads = 0;

  auto operator<=>(const TableHome&) const = default;
};

struct FftKernels {
  TableHome (*home)(const Device& device);
  std::shared_ptr<const FftTables> (*prepare)(const Device& device, int64_t length, DType dtype);
  void (*transform)(const Device& device, const FftJob& job);
  /// Optional. Returns false, and does nothing, if there is no kernel for this job yet.
  bool (*try_segments)(const Device& device, const FftJob& job, const SegmentSteps& steps) = nullptr;

  static FftKernels cpu();
  static FftKernels cuda();
  static FftKernels jit();
};

}  // namespace isokern::detail
