#include <fmt/format.h>

#include <algorithm>

#include "common/channels.hpp"
#include "common/checked_range.hpp"
#include "common/extension.hpp"
#include "common/text.hpp"
#include "isokern/astype.hpp"
#include "isokern/dsp/fft.hpp"
#include "isokern/dsp/picture.hpp"
#include "isokern/npy.hpp"
#include "signal_files.hpp"
#include "terminal.hpp"
#include "units.hpp"

// The commands that give spectra.
namespace isokern::cli {

int run_dsp_fft(const FftArguments& arguments) {
  const SignalArguments& files = arguments.signal;
  output_format(files.output, {".npy"});
  dsp::FftOptions options{.n = arguments.n, .norm = dsp::parse_norm(arguments.norm)};
  if (arguments.n) common::checked_range<int64_t>("fft", "-n", *arguments.n, 1, dsp::kMaxFftLength);
  Array signal;
  if (common::extension_of(files.input) == ".npy" && !files.format) {
    signal = load_npy(files.input);
    if (!files.axis && signal.rank() == 2 &&
        common::looks_like_frames(signal.shape()[0], signal.shape()[1])) {
      throw InvalidArgument(fmt::format("{} has the shape {}, whose last axis may be channels; pass --axis",
                                        common::quoted(files.input), common::format_shape(signal.shape())));
    }
    options.axis = files.axis.value_or(-1);
    if (files.float64 && signal.rank() > 0)
      signal = astype(signal, result_type(signal.dtype(), DType::float64));
  } else {
    const SignalInput input(files);
    if (!arguments.n)
      common::checked_range<int64_t>("fft", "the number of frames", input.info().frames, 1,
                                     dsp::kMaxFftLength);
    signal = input.open().read_all();
    options.axis = 0;
    if (signal.shape()[1] == 1) signal = signal.reshape({signal.size()});
  }
  const auto transform = arguments.real ? (arguments.inverse ? dsp::irfft : dsp::rfft)
                                        : (arguments.inverse ? dsp::ifft : dsp::fft);
  const Array result = transform(signal, options);
  save_npy(files.output, result);
  report_written(files.output, result.shape(), result.dtype());
  return 0;
}

int run_dsp_spectrogram(const SpectrogramArguments& arguments) {
  const SignalArguments& files = arguments.signal;
  const bool draws = output_format(files.output, {".png", ".npy"}) == ".png";
  const double range =
      common::checked_range("spectrogram", "--range", arguments.range.value_or(80), 1.0, 300.0);
  dsp::StreamedSpectrogramOptions options{parse_window(arguments.window), arguments.nperseg,
                                          arguments.noverlap, arguments.nfft};
  if (draws && !options.nperseg) options.nperseg = 1024;
  const SignalInput input(files);
  const dsp::StreamedSpectrogram spectra(input.info(), options);
  const Pass pass = std::bind_front(&dsp::StreamedSpectrogram::run, &spectra);
  Shape shape = {spectra.bins(), spectra.segments()};
  if (input.info().channels > 1) shape.insert(shape.begin(), input.info().channels);

  if (draws) {
    dsp::SpectrogramPicture picture(spectra);
    input.stream(pass, [&](const Array& chunk) { picture.add(chunk); });
    picture.save_png(files.output, std::filesystem::path(files.input).filename().string(), range);
  } else {
    NpyStack file(files.output, spectra.dtype(), Shape(shape.rbegin() + 1, shape.rend()), true);
    input.stream(pass, [&](const Array& chunk) { file.append(chunk.moveaxis(2, 0)); });
    file.commit();
  }
  report_written(files.output, shape, spectra.dtype());
  return 0;
}

}  // namespace isokern::cli
