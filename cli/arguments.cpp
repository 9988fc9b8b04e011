#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <utility>

#include "commands.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/version.hpp"

namespace isokern::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string(version()));
    app_.require_subcommand(0, 1);
    add_common_options(app_);
    add_device_commands();
    add_array_commands();
    add_event_commands();
    add_signal_commands();
    add_copula_commands();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InvalidArgument(std::string(error.what()) + "; see --help");
    }
    for (const auto& [command, action] : actions_) {
      if (!command->parsed()) continue;
      set_threads(threads_);
      if (device_) set_default_device(*device_);
      // Bad settings are reported before any file is read. `devices` is how one finds out what is missing.
      if (command->get_name() != "devices") default_device();
      threads();
      return action();
    }
    throw InvalidArgument("name a command; see --help");
  }

 private:
  /// CLI11's own conversion reads 010 as octal, and takes an empty value for none.
  template <class Number, class Target>
  static CLI::Option* add_number(CLI::App& command, const char* name, Target& target, const char* description,
                                 const char* expected) {
    const auto parse = [name, expected, &target](const std::string& text) {
      const auto number = detail::parse_number<Number>(detail::trimmed(text));
      if (!number)
        throw InvalidArgument(std::string(name) + " needs " + expected + ", not " + detail::quoted(text));
      const Number value = *number;
      target = value;
    };
    return command.add_option_function<std::string>(name, parse, description)
        ->type_name(std::is_integral_v<Number> ? "INT" : "NUMBER");
  }

  template <class Target>
  static void add_integer(CLI::App& command, const char* name, Target& target, const char* description) {
    add_number<int>(command, name, target, description, "a whole number below 2^31");
  }

  static void add_real(CLI::App& command, const char* name, std::optional<double>& target,
                       const char* description) {
    add_number<double>(command, name, target, description, "a number such as 2.5");
  }

  void add_common_options(CLI::App& command) {
    command.add_option("--device", device_,
                       "cpu, serial, cuda[:N], opencl[:N], webgpu[:N], metal, vulkan, dx12, gpu or auto "
                       "[ISOKERN_DEVICE, else cpu]");
    add_integer(command, "--threads", threads_, "CPU threads [all cores, up to ISOKERN_THREADS]");
  }

  CLI::App& add(CLI::App& parent, const char* name, const char* description, std::function<int()> action) {
    CLI::App* command = parent.add_subcommand(name, description);
    add_common_options(*command);
    actions_[command] = std::move(action);
    return *command;
  }

  void add_json(CLI::App& command) { command.add_flag("--json", json_, "Print JSON"); }

  std::optional<Device> named_device() const {
    return device_ ? std::optional(default_device()) : std::nullopt;
  }

  void add_device_commands() {
    add_json(
        add(app_, "devices", "List the devices and the back ends", [this] { return run_devices(json_); }));
    add_json(add(app_, "selftest",
                 "Check every operation against pinned digests, on each device or on --device",
                 [this] { return run_selftest(named_device(), json_); }));
    CLI::App& bench =
        add(app_, "bench", "Time the operations beside their peers, on each device or on --device",
            [this] { return run_bench(named_device(), filter_, json_); });
    bench.add_option("filter", filter_, "Run the rows whose name contains this");
    add_json(bench);
  }

  void add_array_commands() {
    CLI::App& scan =
        add(app_, "scan", "Prefix sums, minima or maxima of an array", [this] { return run_scan(scan_); });
    scan.add_option("input", scan_.input, "A .npy file")->required();
    scan.add_option("-o,--output", scan_.output, "The .npy file to write")->required();
    scan.add_option("--op", scan_.op, "sum, min or max [sum]");
    scan.add_flag("--exclusive", scan_.exclusive, "Leave each element out of its own result");
    scan.add_option("--segments", scan_.segments, "A .npy file that is non-zero where a segment starts");
    add_integer(scan, "--axis", scan_.axis, "The axis to scan [the last]");

    CLI::App& reduce =
        add(app_, "reduce", "The sum, an extreme or its index", [this] { return run_reduce(reduce_); });
    reduce.add_option("input", reduce_.input, "A .npy file")->required();
    reduce.add_option("-o,--output", reduce_.output, "Write a .npy file instead of printing");
    reduce.add_option("--op", reduce_.op, "sum, min, max, argmin or argmax [sum]");
    reduce.add_flag("--exact", reduce_.exact, "Round the sum once, correctly");
    add_integer(reduce, "--axis", reduce_.axis, "The axis to remove [all of them]");
  }

  static void add_recording(CLI::App& command, RecordingArguments& recording) {
    command
        .add_option("file", recording.file, "A .raw, .dat, .aedat4, .bin, .h5, .npy, .txt or .csv recording")
        ->required();
    command.add_option(
        "--format", recording.format,
        "evt2, evt21, evt3, dat, aedat4, nmnist, hdf5, npy or text, if the file does not tell");
    command.add_option("--sensor", recording.sensor, "The sensor's size, such as 640x480 [the file's]");
    command.add_option("--stream", recording.stream,
                       "An AEDAT 4 stream's number; in HDF5 left, right or a path [the first]");
    command.add_option("--t-start", recording.t_start,
                       "Leave out events before this time on the file's clock, such as 1.5s");
    command.add_option("--t-end", recording.t_end, "Leave out events from this time on");
    command.add_option("--order", recording.order, "The order of columns without names [txyp]");
    add_time_unit(command, recording.time_unit);
  }

  static void add_time_unit(CLI::App& command, std::optional<std::string>& unit) {
    command.add_option("--time-unit", unit, "s, ms, us or ns [us for integers, s for decimals]");
  }

  void add_event_commands() {
    CLI::App& events = *app_.add_subcommand("events", "Event-camera recordings");
    events.require_subcommand(0, 1);
    CLI::App& info =
        add(events, "info", "Describe a recording", [this] { return run_events_info(recording_, json_); });
    add_recording(info, recording_);
    add_json(info);

    CLI::App& convert = add(events, "convert", "Write a recording in another format",
                            [this] { return run_events_convert(recording_, converted_); });
    add_recording(convert, recording_);
    convert.add_option("output,-o,--output", converted_, "The .h5, .npy, .csv or .raw (EVT3) file to write")
        ->required();

    add_render(add(events, "render", "Turn a recording into tensors or pictures",
                   [this] { return run_events_render(render_); }));
    add_simulate(add(events, "simulate", "Turn frames into events",
                     [this] { return run_events_simulate(simulate_); }));
  }

  void add_render(CLI::App& render) {
    add_recording(render, render_.recording);
    render
        .add_option(
            "--as", render_.kind,
            "count, polarity, count-mask, voxel, time-surface, averaged-time-surface or stacked-histogram")
        ->required();
    render
        .add_option("-o,--output", render_.output,
                    "The .npy, .h5 or .png file to write; pictures of windows are numbered")
        ->required();
    render.add_option("--every", render_.every, "Render a window this often, such as 33ms");
    render.add_option("--span", render_.span, "The length of those windows [--every]");
    add_integer(render, "--every-events", render_.every_events, "Render a window after this many events");
    add_integer(render, "--span-events", render_.span_events, "The events in those windows [--every-events]");
    add_integer(render, "--bins", render_.bins,
                "Bins [9 for eventcv, 5 for e2vid, 10 for tonic and histograms]");
    render.add_option("--window", render_.window,
                      "The time before the newest event that eventcv voxels cover [the span, else 30ms]");
    render.add_option("--convention", render_.convention, "eventcv, e2vid or tonic voxels [eventcv]");
    render.add_option("--tau", render_.tau, "The time in which a surface falls to 1/e [the span, else 30ms]");
    render.add_flag("--normalize", render_.normalize, "Scale counts to uint8");
    add_real(render, "--pct", render_.pct, "The percentile at which a count mask is full [99]");
    render.add_flag("--white", render_.white, "Give a count mask a white background");
    add_integer(render, "--cutoff", render_.cutoff, "A histogram's largest count [10]");
    render.add_flag("--exact", render_.exact, "Find a histogram's bins in integers, not in float32");
    render.add_option("--out-of-range", render_.out_of_range,
                      "error or drop, for events off the sensor [error]");
  }

  void add_simulate(CLI::App& simulate) {
    simulate.add_option("frames", simulate_.frames, "A .npy stack or a folder of images")->required();
    simulate.add_option("-o,--output", simulate_.output, "The .h5, .npy, .csv or .raw (EVT3) file to write")
        ->required();
    add_real(simulate, "--fps", simulate_.fps, "Frames a second");
    simulate.add_option("--times", simulate_.times,
                        "A text or .npy file of each frame's time [timestamps.txt in the folder]");
    add_time_unit(simulate, simulate_.time_unit);
    simulate.add_flag("--ideal", simulate_.ideal, "Start from a sensor with no noise, delay or leak");
    add_real(simulate, "--pos", simulate_.pos, "The step of log brightness that makes an ON event [0.2]");
    add_real(simulate, "--neg", simulate_.neg, "The same for OFF [0.2]");
    add_real(simulate, "--sigma", simulate_.sigma, "The deviation of each pixel's thresholds [0.03]");
    simulate.add_option("--refractory", simulate_.refractory,
                        "How long a pixel is silent after an event [100us]");
    add_real(simulate, "--cutoff", simulate_.cutoff,
             "A white pixel's bandwidth in Hz, or 0 for no filter [200]");
    add_real(simulate, "--leak", simulate_.leak, "ON events a second in a still scene [1]");
    add_real(simulate, "--shot", simulate_.shot, "Random events a second in the dark [10]");
    add_integer(simulate, "--steps", simulate_.steps,
                "Steps between two frames [one for each threshold of the largest change]");
    add_integer(simulate, "--max-steps", simulate_.max_steps, "The most of those [64]");
    add_number<uint64_t>(simulate, "--seed", simulate_.seed, "Chooses the noise [0]",
                         "a whole number from 0 to 2^64 - 1");
  }

  static void add_signal_input(CLI::App& command, SignalArguments& signal, const char* outputs) {
    command.add_option("input", signal.input, "A WAV, FLAC, raw IQ, SigMF or .npy file, or - for a pipe")
        ->required();
    command.add_option("-o,--output", signal.output, outputs)->required();
    command.add_option("--format", signal.format,
                       "cu8, cs8, cs16 or cf32, for raw IQ whose name does not tell");
    command.add_option("--input-rate", signal.input_rate,
                       "The input's sample rate, such as 2.4M [the file's]");
    add_real(command, "--cu8-zero", signal.cu8_zero, "The byte that means 0 in unsigned 8-bit IQ [128]");
    add_integer(command, "--axis", signal.axis, "The axis of a .npy file along which time runs");
    command.add_flag("--float64", signal.float64, "Compute in float64 even where float32 holds the input");
  }

  static void add_signal_files(CLI::App& command, SignalArguments& signal) {
    add_signal_input(command, signal,
                     "The .wav, .flac, .npy, .sigmf-meta, .cu8, .cs8, .cs16 or .cf32 file to write");
    command.add_option("--encoding", signal.encoding,
                       "pcm8, pcm16, pcm24, pcm32, float32 or float64 [floats in WAV, pcm24 in FLAC]");
    add_real(command, "--gain", signal.gain, "Amplify the result by this many dB");
    command.add_flag("--normalize", signal.normalize,
                     "Bring the result's peak just under full scale, before --gain");
  }

  static void add_kernel_options(CLI::App& command, SignalArguments& signal, std::string& method) {
    command.add_option("--method", method, "auto, direct or fft [auto]");
    CLI::Option* resample =
        command.add_flag("--resample", signal.resample, "Bring the taps to the input's sample rate");
    command.add_flag("--ignore-rates", signal.ignore_rates, "Use taps of another sample rate as they are")
        ->excludes(resample);
  }

  void add_signal_commands() {
    CLI::App& dsp = *app_.add_subcommand("dsp", "Sound, radio and other signals");
    dsp.require_subcommand(0, 1);
    for (const bool correlates : {false, true}) {
      CLI::App& convolve = add(dsp, correlates ? "correlate" : "convolve",
                               correlates ? "Correlate two signals" : "Convolve a signal with a response",
                               [this, correlates] { return run_dsp_convolve(convolve_, correlates); });
      add_signal_files(convolve, convolve_.signal);
      convolve.add_option("taps", convolve_.kernel, "A second such file, or numbers in text")->required();
      convolve.add_option("--mode", convolve_.mode, "full, same, valid or circular [full]");
      add_kernel_options(convolve, convolve_.signal, convolve_.method);
    }
    add_filter(add(dsp, "filter", "Apply a FIR filter", [this] { return run_dsp_filter(filtering_); }));

    CLI::App& resample =
        add(dsp, "resample", "Change the sample rate", [this] { return run_dsp_resample(resample_); });
    add_signal_files(resample, resample_.signal);
    resample.add_option("--rate", resample_.rate, "The new rate, such as 48000 or 48k")->required();
    resample.add_option("--window", resample_.window, "That of the low-pass filter [kaiser:5]");

    CLI::App& fft =
        add(dsp, "fft", "The Fourier transform of a whole signal", [this] { return run_dsp_fft(fft_); });
    add_signal_input(fft, fft_.signal, "The .npy file to write");
    add_integer(fft, "-n", fft_.n, "Cut or pad the signal to this length");
    fft.add_option("--norm", fft_.norm, "backward, ortho or forward [backward]");
    fft.add_flag("--inverse", fft_.inverse, "Go from bins to samples");
    fft.add_flag("--real", fft_.real, "The signal is real, and has half the bins");

    CLI::App& spectrogram = add(dsp, "spectrogram", "Draw how a signal's spectrum changes",
                                [this] { return run_dsp_spectrogram(spectrogram_); });
    add_signal_input(spectrogram, spectrogram_.signal,
                     "The .png file to write, or .npy for the complex spectra");
    spectrogram.add_option("--window", spectrogram_.window,
                           "boxcar, hann, hamming, blackman or kaiser:BETA [hann]");
    add_integer(spectrogram, "--nperseg", spectrogram_.nperseg,
                "Samples in a frame [1024 for a picture, else 256]");
    add_integer(spectrogram, "--noverlap", spectrogram_.noverlap,
                "Samples that neighbouring frames share [half]");
    add_integer(spectrogram, "--nfft", spectrogram_.nfft, "The length to which a frame is padded");
    add_real(spectrogram, "--range", spectrogram_.range, "How many dB below the peak the colours end [80]");
  }

  void add_filter(CLI::App& filter) {
    add_signal_files(filter, filtering_.signal);
    filter.add_option("--taps", filtering_.taps, "A signal file, or numbers in text");
    const auto add_band = [&](const char* name, std::vector<std::string>& edges, int count,
                              const char* description) {
      filter.add_option(name, edges, description)->expected(count)->allow_extra_args(false)->type_name("HZ");
    };
    add_band("--lowpass", filtering_.lowpass, 1, "Keep what is below a frequency, such as 3.4k");
    add_band("--highpass", filtering_.highpass, 1, "Keep what is above it");
    add_band("--bandpass", filtering_.bandpass, 2, "Keep what is between two");
    add_band("--bandstop", filtering_.bandstop, 2, "Remove what is between two");
    add_integer(filter, "--numtaps", filtering_.numtaps,
                "The filter's length [so that an edge takes a quarter of the narrowest band]");
    filter.add_option("--window", filtering_.window,
                      "boxcar, hann, hamming, blackman or kaiser:BETA [hamming]");
    filter.add_option("--mode", filtering_.mode,
                      "same takes the filter's delay out, causal leaves it in, full adds the tail [same]");
    add_kernel_options(filter, filtering_.signal, filtering_.method);
  }

  static void add_decimal(CLI::App& command, TableArguments& table) {
    command.add_option("--decimal", table.decimal,
                       "The table's decimal mark, point or comma [as its numbers show]");
  }

  static void add_observation_options(CLI::App& command, TableArguments& table) {
    command.add_flag("--returns", table.returns,
                     "The table holds prices; take the ratios of successive ones");
    command.add_flag("--drop-missing", table.drop_missing, "Leave out the table's rows that lack a number");
    add_decimal(command, table);
  }

  void add_copula_commands() {
    CLI::App& copula = *app_.add_subcommand("copula", "Fit, evaluate and sample vine copulas");
    copula.require_subcommand(0, 1);

    CLI::App& fit = add(copula, "fit", "Fit a vine to the ranks of a table's columns",
                        [this] { return run_copula_fit(fit_); });
    fit.add_option("table", fit_.table.path, "A CSV or .npy file, with a row for each observation")
        ->required();
    fit.add_option("-o,--output", fit_.output, "The .json file to write, in vinecopulib's format")
        ->required();
    add_observation_options(fit, fit_.table);
    const auto add_list = [&](const char* name, std::vector<std::string>& items, const char* description) {
      fit.add_option(name, items, description)->delimiter(',')->allow_extra_args(false)->type_name("A,B");
    };
    add_list("--columns", fit_.columns, "The columns to fit [all but dates, labels and row numbers]");
    add_list("--families", fit_.families,
             "Of indep, gaussian, student, clayton, gumbel, frank and joe [all]");
    fit.add_option("--criterion", fit_.criterion, "aic or bic [aic]");
    add_integer(fit, "--truncation", fit_.truncation, "The most trees to fit [all]");
    fit.add_option("--plot", fit_.plot, "A .png file for a pairs plot of the data beside the model");

    CLI::App& logpdf = add(copula, "logpdf", "The log density of each row; prints their sum",
                           [this] { return run_copula_logpdf(logpdf_); });
    logpdf.add_option("model", logpdf_.model, "A vine's .json file")->required();
    logpdf.add_option("table", logpdf_.table.path, "A CSV or .npy file of numbers from 0 to 1")->required();
    logpdf.add_option("-o,--output", logpdf_.output, "The .csv or .npy file to write")->required();
    add_decimal(logpdf, logpdf_.table);
    add_real(logpdf, "--clip-eps", logpdf_.clip_eps, "How far probabilities are kept from 0 and 1 [1e-10]");

    CLI::App& sample =
        add(copula, "sample", "Draw uniforms or scenarios", [this] { return run_copula_sample(sample_); });
    sample.add_option("model", sample_.model, "A vine's .json file")->required();
    sample.add_option("-o,--output", sample_.output, "The .csv or .npy file to write")->required();
    add_number<int64_t>(sample, "-n", sample_.count, "How many rows", "a whole number such as 10000000")
        ->required();
    add_number<uint64_t>(sample, "--seed", sample_.seed, "Decides the samples [1]",
                         "a whole number from 0 to 2^64 - 1");
    add_number<int64_t>(sample, "--start", sample_.start, "The number of the first row [0]",
                        "a whole number");
    sample.add_option("--margins", sample_.margins.path,
                      "A table whose columns give the scenarios their distributions");
    add_observation_options(sample, sample_.margins);
  }

  CLI::App app_{"Data-parallel kernels that give the same answer on every device.", "isokern"};
  std::map<const CLI::App*, std::function<int()>> actions_;
  std::optional<std::string> device_;
  std::optional<int> threads_;
  bool json_ = false;
  std::string filter_;
  ScanArguments scan_;
  ReduceArguments reduce_;
  RecordingArguments recording_;
  std::string converted_;
  RenderArguments render_;
  SimulateArguments simulate_;
  ConvolveArguments convolve_;
  FilterArguments filtering_;
  ResampleArguments resample_;
  FftArguments fft_;
  SpectrogramArguments spectrogram_;
  CopulaFitArguments fit_;
  CopulaLogpdfArguments logpdf_;
  CopulaSampleArguments sample_;
};

}  // namespace

int run(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace isokern::cli
