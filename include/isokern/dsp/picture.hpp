#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "isokern/dsp/streamed.hpp"

#pragma GCC visibility push(default)

namespace isokern::dsp {

/// Gathers the spectra of a signal of any length into a picture of bounded size. A pixel shows the greatest
/// power under it, so that short bursts and thin lines stay visible.
class SpectrogramPicture {
 public:
  explicit SpectrogramPicture(const StreamedSpectrogram& spectrogram);

  /// The next chunk that the spectrogram gave. Throws InvalidArgument for another array.
  void add(const Array& chunk);

  /// Draws it with axes and a legend. `range_db`, from 1 to 300, is how far below the peak the colours end.
  void save_png(const std::filesystem::path& path, const std::string& title, double range_db = 80) const;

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

}  // namespace isokern::dsp

#pragma GCC visibility pop
