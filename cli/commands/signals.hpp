#pragma once

#include <optional>
#include <string>
#include <vector>

namespace isokern::cli {

/// Each dsp command takes those of these that apply to it.
struct SignalArguments {
  std::string input;
  std::string output;
  std::optional<std::string> format;
  std::optional<std::string> input_rate;
  std::optional<double> cu8_zero;
  std::optional<int> axis;
  bool float64 = false;
  bool iq = false;
  std::optional<std::string> encoding;
  std::optional<double> gain;
  bool normalize = false;
  bool resample = false;
  bool ignore_rates = false;
};

struct ConvolveArguments {
  SignalArguments signal;
  std::string kernel;
  std::string mode = "full";
  std::string method = "auto";
};
int run_dsp_convolve(const ConvolveArguments& arguments, bool correlates);

struct FilterArguments {
  SignalArguments signal;
  std::optional<std::string> taps;
  std::vector<std::string> lowpass;
  std::vector<std::string> highpass;
  std::vector<std::string> bandpass;
  std::vector<std::string> bandstop;
  std::optional<int> numtaps;
  std::optional<std::string> window;
  std::optional<int> iir;
  std::optional<std::string> mode;
  std::string method = "auto";
};
int run_dsp_filter(const FilterArguments& arguments);

struct ResampleArguments {
  SignalArguments signal;
  std::string rate;
  std::optional<std::string> window;
};
int run_dsp_resample(const ResampleArguments& arguments);

struct FftArguments {
  SignalArguments signal;
  std::optional<int> n;
  std::string norm = "backward";
  bool inverse = false;
  bool real = false;
};
int run_dsp_fft(const FftArguments& arguments);

struct SpectrogramArguments {
  SignalArguments signal;
  std::string window = "hann";
  std::optional<int> nperseg;
  std::optional<int> noverlap;
  std::optional<int> nfft;
  std::optional<double> range;
};
int run_dsp_spectrogram(const SpectrogramArguments& arguments);

}  // namespace isokern::cli
