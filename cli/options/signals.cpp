#include "commands/signals.hpp"

#include "options/command_line.hpp"

namespace isokern::cli {
namespace {

void add_signal_input(CLI::App& command, SignalArguments& signal, const char* outputs) {
  command
      .add_option("input", signal.input,
                  "A WAV, AIFF, FLAC, Ogg, MP3, raw IQ, SigMF or .npy file, or - for a pipe")
      ->required();
  command.add_option("-o,--output", signal.output, outputs)->required();
  command.add_option("--format", signal.format,
                     "cu8, cs8, cs16 or cf32, for raw IQ whose name does not tell");
  command.add_flag("--iq", signal.iq, "Two real channels are I and Q, also in a WAV or FLAC output");
  command.add_option("--input-rate", signal.input_rate, "The input's sample rate, such as 2.4M [the file's]");
  add_real(command, "--cu8-zero", signal.cu8_zero, "The byte that means 0 in unsigned 8-bit IQ [128]");
  add_integer(command, "--axis", signal.axis, "The axis of a .npy file along which time runs");
  command.add_flag("--float64", signal.float64, "Compute in float64 even where float32 holds the input");
}

void add_signal_files(CLI::App& command, SignalArguments& signal) {
  add_signal_input(command, signal,
                   "The .wav, .flac, .npy, .sigmf-meta, .cu8, .cs8, .cs16 or .cf32 file to write");
  command.add_option("--encoding", signal.encoding,
                     "pcm8, pcm16, pcm24, pcm32, float32 or float64 [the input's depth]");
  add_real(command, "--gain", signal.gain, "Amplify the result by this many dB");
  command.add_flag("--normalize", signal.normalize,
                   "Bring the result's peak just under full scale, before --gain");
}

void add_kernel_options(CLI::App& command, SignalArguments& signal, std::string& method) {
  command.add_option("--method", method, "auto, direct or fft [auto]");
  CLI::Option* resample =
      command.add_flag("--resample", signal.resample, "Bring the taps to the input's sample rate");
  command.add_flag("--ignore-rates", signal.ignore_rates, "Use taps of another sample rate as they are")
      ->excludes(resample);
}

void add_filter(CLI::App& filter, FilterArguments& arguments) {
  add_signal_files(filter, arguments.signal);
  filter.add_option("--taps", arguments.taps, "A signal file, or numbers in text");
  const auto add_band = [&](const char* name, std::vector<std::string>& edges, int count,
                            const char* description) {
    filter.add_option(name, edges, description)->expected(count)->allow_extra_args(false)->type_name("HZ");
  };
  add_band("--lowpass", arguments.lowpass, 1, "Keep what is below a frequency, such as 3.4k");
  add_band("--highpass", arguments.highpass, 1, "Keep what is above it");
  add_band("--bandpass", arguments.bandpass, 2, "Keep what is between two");
  add_band("--bandstop", arguments.bandstop, 2, "Remove what is between two");
  add_integer(filter, "--iir", arguments.iir,
              "Use a causal Butterworth filter of this order in place of taps");
  add_integer(filter, "--numtaps", arguments.numtaps,
              "The filter's length [so that an edge takes a quarter of the narrowest band]");
  filter.add_option("--window", arguments.window,
                    "A window, such as hann, tukey:0.5 or kaiser:8.6 [hamming]");
  filter.add_option("--mode", arguments.mode,
                    "same takes the filter's delay out, causal leaves it in, full adds the tail [same]");
  add_kernel_options(filter, arguments.signal, arguments.method);
}

}  // namespace

void add_signal_commands(CommandLine& line) {
  auto& convolving = line.kept<ConvolveArguments>();
  auto& filtering = line.kept<FilterArguments>();
  auto& resampling = line.kept<ResampleArguments>();
  auto& transforming = line.kept<FftArguments>();
  auto& drawing = line.kept<SpectrogramArguments>();
  CLI::App& dsp = *line.app().add_subcommand("dsp", "Sound, radio and other signals");
  dsp.require_subcommand(0, 1);
  for (const bool correlates : {false, true}) {
    CLI::App& convolve = line.add(dsp, correlates ? "correlate" : "convolve",
                                  correlates ? "Correlate two signals" : "Convolve a signal with a response",
                                  [&, correlates] { return run_dsp_convolve(convolving, correlates); });
    add_signal_files(convolve, convolving.signal);
    convolve.add_option("taps", convolving.kernel, "A second such file, or numbers in text")->required();
    convolve.add_option("--mode", convolving.mode, "full, same, valid or circular [full]");
    add_kernel_options(convolve, convolving.signal, convolving.method);
  }
  add_filter(
      line.add(dsp, "filter", "Apply a FIR or Butterworth filter", [&] { return run_dsp_filter(filtering); }),
      filtering);

  CLI::App& resample =
      line.add(dsp, "resample", "Change the sample rate", [&] { return run_dsp_resample(resampling); });
  add_signal_files(resample, resampling.signal);
  resample.add_option("--rate", resampling.rate, "The new rate, such as 48000 or 48k")->required();
  resample.add_option("--window", resampling.window,
                      "Use resample_poly's short filter with this window, such as kaiser:5 [a long one, "
                      "which keeps aliases 90 dB down]");

  CLI::App& fft = line.add(dsp, "fft", "The Fourier transform of a whole signal",
                           [&] { return run_dsp_fft(transforming); });
  add_signal_input(fft, transforming.signal, "The .npy file to write");
  add_integer(fft, "-n", transforming.n, "Cut or pad the signal to this length");
  fft.add_option("--norm", transforming.norm, "backward, ortho or forward [backward]");
  fft.add_flag("--inverse", transforming.inverse, "Go from bins to samples");
  fft.add_flag("--real", transforming.real, "The signal is real, and has half the bins");

  CLI::App& spectrogram = line.add(dsp, "spectrogram", "Draw how a signal's spectrum changes",
                                   [&] { return run_dsp_spectrogram(drawing); });
  add_signal_input(spectrogram, drawing.signal, "The .png file to write, or .npy for the complex spectra");
  spectrogram.add_option("--window", drawing.window,
                         "A window, such as flattop, tukey:0.5 or kaiser:8.6 [hann]");
  add_integer(spectrogram, "--nperseg", drawing.nperseg, "Samples in a frame [1024 for a picture, else 256]");
  add_integer(spectrogram, "--noverlap", drawing.noverlap, "Samples that neighbouring frames share [half]");
  add_integer(spectrogram, "--nfft", drawing.nfft, "The length to which a frame is padded");
  add_real(spectrogram, "--range", drawing.range, "How many dB below the peak the colours end [80]");
}

}  // namespace isokern::cli
