#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isokern/device.hpp"

// Each command's arguments as the user typed them, and the function that carries it out and returns
// the exit code.
namespace isokern::cli {

struct ScanArguments {
  std::string input;
  std::string output;
  std::string op = "sum";
  bool exclusive = false;
  std::optional<std::string> segments;
  int axis = -1;
};
int run_scan(const ScanArguments& arguments);

struct ReduceArguments {
  std::string input;
  std::optional<std::string> output;
  std::string op = "sum";
  bool exact = false;
  std::optional<int> axis;
};
int run_reduce(const ReduceArguments& arguments);

struct RecordingArguments {
  std::string file;
  std::optional<std::string> format;
  std::optional<std::string> sensor;
  std::optional<std::string> stream;
  std::optional<std::string> t_start;
  std::optional<std::string> t_end;
  std::optional<std::string> order;
  std::optional<std::string> time_unit;
};
int run_events_info(const RecordingArguments& arguments, bool json);
int run_events_convert(const RecordingArguments& arguments, const std::string& output);

struct RenderArguments {
  RecordingArguments recording;
  std::string kind;
  std::string output;
  std::optional<int> bins;
  std::optional<std::string> window;
  std::optional<std::string> convention;
  bool normalize = false;
  std::optional<std::string> tau;
  std::optional<double> pct;
  bool white = false;
  std::optional<int> cutoff;
  bool exact = false;
  std::string out_of_range = "error";
  std::optional<std::string> every;
  std::optional<std::string> span;
  std::optional<int> every_events;
  std::optional<int> span_events;
};
int run_events_render(const RenderArguments& arguments);

struct SimulateArguments {
  std::string frames;
  std::string output;
  std::optional<double> fps;
  std::optional<std::string> times;
  std::optional<std::string> time_unit;
  bool ideal = false;
  std::optional<double> pos;
  std::optional<double> neg;
  std::optional<double> sigma;
  std::optional<std::string> refractory;
  std::optional<double> cutoff;
  std::optional<double> leak;
  std::optional<double> shot;
  std::optional<int> steps;
  std::optional<int> max_steps;
  std::optional<uint64_t> seed;
};
int run_events_simulate(const SimulateArguments& arguments);

/// Each dsp command takes those of these that apply to it.
struct SignalArguments {
  std::string input;
  std::string output;
  std::optional<std::string> format;
  std::optional<std::string> input_rate;
  std::optional<double> cu8_zero;
  std::optional<int> axis;
  bool float64 = false;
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
  std::string mode = "same";
  std::string method = "auto";
};
int run_dsp_filter(const FilterArguments& arguments);

struct ResampleArguments {
  SignalArguments signal;
  std::string rate;
  std::string window = "kaiser:5";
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

struct TableArguments {
  std::string path;
  bool returns = false;
  bool drop_missing = false;
  std::optional<std::string> decimal;
};

struct CopulaFitArguments {
  TableArguments table;
  std::string output;
  std::vector<std::string> columns;
  std::vector<std::string> families;
  std::string criterion = "aic";
  std::optional<int> truncation;
  std::optional<std::string> plot;
};
int run_copula_fit(const CopulaFitArguments& arguments);

struct CopulaLogpdfArguments {
  std::string model;
  TableArguments table;
  std::string output;
  std::optional<double> clip_eps;
};
int run_copula_logpdf(const CopulaLogpdfArguments& arguments);

struct CopulaSampleArguments {
  std::string model;
  std::string output;
  int64_t count = 0;
  uint64_t seed = 1;
  int64_t start = 0;
  TableArguments margins;
};
int run_copula_sample(const CopulaSampleArguments& arguments);

int run_devices(bool json);

/// `only` if it is given, else every device present.
std::vector<Device> devices_to_run(const std::optional<Device>& only);
int run_selftest(const std::optional<Device>& only, bool json);
int run_bench(const std::optional<Device>& only, const std::string& filter, bool json);

/// Parses the command line and runs the command.
int run(int argc, char** argv);

}  // namespace isokern::cli
