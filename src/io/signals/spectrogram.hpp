#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/signals/streams.hpp"

namespace isokern::detail {

/// Gathers the spectra of a signal of any length into a picture of bounded size. A pixel shows the greatest
/// power under it, so that short bursts and thin lines stay visible.
class Spectrogram {
 public:
  Spectrogram(const SignalInfo& signal, int64_t nfft, int64_t hop, int64_t frames);

  /// The next frames: complex numbers on the host, with the bins of one frame after another in each
  /// channel's row.
  void add(const Array& spectra);

  /// `range_db` is how far below the peak the colours end.
  void save_png(const std::filesystem::path& path, const std::string& title, double range_db) const;

 private:
  SignalInfo signal_;
  int64_t nfft_;
  int64_t bins_;
  int64_t hop_;
  int64_t frames_;
  int64_t columns_;
  int64_t rows_;
  int64_t added_ = 0;
  std::vector<double> powers_;  ///< A column after another, each from the lowest frequency up.
};

}  // namespace isokern::detail
