#include <fmt/format.h>

#include <algorithm>

#include "core/channels.hpp"
#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "io/npy.hpp"
#include "io/signals/spectrogram.hpp"
#include "isokern/dsp/fft.hpp"
#include "isokern/npy.hpp"
#include "ops/dsp/signals.hpp"
#include "ops/dsp/stft/segments.hpp"
#include "signal_files.hpp"
#include "terminal.hpp"
#include "units.hpp"

// The commands that give spectra.
namespace isokern::cli {

int run_dsp_fft(const FftArguments& arguments) {
  const SignalArguments& files = arguments.signal;
  output_format(files.output, {".npy"});
  dsp::FftOptions options{.n = arguments.n, .norm = dsp::parse_norm(arguments.norm)};
  if (arguments.n) detail::checked_range<int64_t>("fft", "-n", *arguments.n, 1, dsp::kMaxFftLength);
  Array signal;
  if (detail::extension_of(files.input) == ".npy" && !files.format) {
    signal = load_npy(files.input);
    if (!files.axis && signal.rank() == 2 &&
        detail::looks_like_frames(signal.shape()[0], signal.shape()[1])) {
      throw InvalidArgument(fmt::format("{} has the shape {}, whose last axis may be channels; pass --axis",
                                        detail::quoted(files.input), detail::format_shape(signal.shape())));
    }
    options.axis = files.axis.value_or(-1);
    if (files.float64 && signal.rank() > 0)
      signal = detail::rows_of(signal, DType::float64).reshape(signal.shape());
  } else {
    const SignalInput input(files);
    if (!arguments.n)
      detail::checked_range<int64_t>("fft", "the number of frames", input.info().frames, 1,
                                     dsp::kMaxFftLength);
    signal = input.open()->read_all();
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
      detail::checked_range("spectrogram", "--range", arguments.range.value_or(80), 1.0, 300.0);
  const dsp::StftOptions options{.window = parse_window(arguments.window),
                                 .nperseg = arguments.nperseg,
                                 .noverlap = arguments.noverlap,
                                 .nfft = arguments.nfft};
  const detail::Segments segments("spectrogram", options, draws ? 1024 : 256);
  const SignalInput input(files);
  const detail::SignalInfo& info = input.info();
  const Device device = detail::signal_device({}, Array(), info.dtype);
  const auto taper = detail::Taper::of(options.window, {}, segments.length, device, info.dtype);
  auto stencil = detail::analysis(device, segments, taper, info.dtype);
  const DType dtype = detail::complex_dtype(info.dtype);
  const int64_t bins = stencil->gearing.out_step;
  const int64_t frames = segments.count_for(info.frames);
  const auto analyse = [&](const RowVisitor& visit) {
    stream(*input.open(), std::move(stencil), info.channels, dtype, {0, frames * bins}, visit);
  };
  Shape shape = {bins, frames};
  if (info.channels > 1) shape.insert(shape.begin(), info.channels);

  if (draws) {
    detail::Spectrogram picture(info, segments.nfft, segments.hop, frames);
    analyse([&](const Array& rows) { picture.add(rows); });
    picture.save_png(files.output, std::filesystem::path(files.input).filename().string(), range);
  } else {
    detail::NpyStack file(files.output, detail::npy_description(dtype),
                          Shape(shape.rbegin() + 1, shape.rend()), true);
    analyse([&](const Array& rows) {
      file.append(rows.reshape({info.channels, rows.shape()[1] / bins, bins}).moveaxis(0, 2));
    });
    file.commit();
  }
  report_written(files.output, shape, dtype);
  return 0;
}

}  // namespace isokern::cli
