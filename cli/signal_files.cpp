#include "signal_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <utility>

#include "core/checked_range.hpp"
#include "core/parts.hpp"
#include "core/text.hpp"
#include "io/file.hpp"
#include "isokern/detail/math/logarithm.hpp"
#include "isokern/detail/math/powers.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/dsp/resample.hpp"
#include "ops/dsp/convolve/continuation.hpp"
#include "ops/dsp/convolve/methods.hpp"
#include "ops/dsp/signals.hpp"
#include "terminal.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

double peak_of(const Array& rows) {
  double peak = 0;
  detail::visit_parts(rows, [&](auto parts) {
    for (const double part : parts) peak = std::max(peak, std::abs(part));
  });
  return peak;
}

double gain_for(const SignalArguments& arguments, const std::function<void(const RowVisitor&)>& produce) {
  const double gain = isokern::pow(
      10, detail::checked_range("dsp", "--gain", arguments.gain.value_or(0), -300.0, 300.0) / 20);
  if (!arguments.normalize) return gain;
  double peak = 0;
  produce([&](const Array& rows) { peak = std::max(peak, peak_of(rows.contiguous())); });
  if (std::isinf(peak)) throw InvalidArgument("the result is infinite somewhere, so it cannot be normalised");
  // The highest level of 8 bits, so that no encoding clips.
  return peak > 0 ? gain * 127 / 128 / peak : gain;
}

/// The input's depth, where the output is audio and no other was asked for.
std::optional<std::string> kept_encoding(const SignalArguments& arguments, const detail::SignalInfo& info) {
  const std::string extension = detail::extension_of(arguments.output);
  if (arguments.encoding || info.pcm_bits == 0 || !detail::is_among(extension, {".wav", ".flac"})) return {};
  return fmt::format("pcm{}", extension == ".flac" ? std::min(info.pcm_bits, 24) : info.pcm_bits);
}

/// Ends a pass whose result does not fit the input's depth.
struct DepthClips : std::exception {};

}  // namespace

SignalInput::SignalInput(const SignalArguments& arguments) : arguments_(arguments) {
  std::error_code unknown;
  if (arguments.input == "-" || std::filesystem::is_fifo(arguments.input, unknown)) {
    const std::filesystem::path source = arguments.input == "-" ? "/dev/stdin" : arguments.input;
    // The shell may have put a file there.
    detail::note_input(source);
    std::ifstream pipe(source, std::ios::binary);
    detail::OutputFile& file =
        copy_of_pipe_.emplace(std::filesystem::path(arguments.output).replace_filename("piped-input"));
    std::vector<char> bytes(1 << 20);
    do {
      detail::InterruptScope::poll();
      file.write(bytes.data(), pipe.read(bytes.data(), std::ssize(bytes)).gcount());
    } while (pipe);
    if (!pipe.eof()) throw FileError(fmt::format("cannot read {}", detail::quoted(arguments.input)));
    file.close();
  }
  unread_ = opened(true);
  info_ = unread_->info;
}

Source SignalInput::open() const { return unread_ ? std::move(unread_) : opened(false); }

std::string SignalInput::renamed(std::string_view message) const {
  if (!copy_of_pipe_) return std::string(message);
  const size_t name_length = detail::quoted(copy_of_pipe_->temporary_path().string()).size();
  return fmt::format("the piped input{}", message.substr(std::min(name_length, message.size())));
}

Source SignalInput::opened(bool warns) const try {
  const auto on_warning = [&](const std::string& message) {
    if (warns) warn(renamed(message));
  };
  Source source =
      detail::open_signal(copy_of_pipe_ ? copy_of_pipe_->temporary_path().string() : arguments_.input,
                          {arguments_.format, arguments_.cu8_zero.value_or(128), arguments_.float64,
                           arguments_.axis, arguments_.iq, on_warning});
  if (arguments_.input_rate) source->info.rate = parse_frequency(*arguments_.input_rate);
  if (source->info.frames == 0)
    throw InvalidArgument(fmt::format("{} has no samples", detail::quoted(arguments_.input)));
  return source;
} catch (const FormatError& error) {
  throw FormatError(renamed(error.what()));
}

double SignalInput::rate() const {
  if (info_.rate) return *info_.rate;
  throw InvalidArgument(
      fmt::format("{} has no sample rate; pass --input-rate", detail::quoted(arguments_.input)));
}

Taps read_kernel(const std::string& path, const SignalArguments& arguments,
                 const detail::SignalInfo& signal) {
  Source source =
      detail::open_signal(path, {.cu8_zero = arguments.cu8_zero.value_or(128), .axis = arguments.axis});
  if (arguments.iq && source->info.channels == 2) source = detail::as_iq(std::move(source), path);
  const detail::SignalInfo& info = source->info;
  const std::string names = fmt::format("{} and {}", detail::quoted(arguments.input), detail::quoted(path));
  if (info.channels != signal.channels && info.channels != 1 && signal.channels != 1) {
    throw InvalidArgument(
        fmt::format("{} have {} and {} channels; they must have as many, or one of them a single one", names,
                    signal.channels, info.channels));
  }
  const bool rates_differ = info.rate && signal.rate && *info.rate != *signal.rate;
  if (rates_differ && !arguments.resample && !arguments.ignore_rates) {
    throw InvalidArgument(
        fmt::format("{} have the sample rates {} and {}; pass --resample to bring the second to the "
                    "first, or --ignore-rates",
                    names, *signal.rate, *info.rate));
  }
  detail::checked_range<int64_t>(detail::quoted(path), "the number of taps", info.frames, 0,
                                 detail::kMostTaps);
  Array frames = source->read_all();
  if (frames.size() == 0) throw InvalidArgument(fmt::format("{} has no samples", detail::quoted(path)));
  if (rates_differ && arguments.resample) {
    const auto [up, down] = rate_ratio(*info.rate, *signal.rate);
    frames = dsp::resample_poly(frames, up, down);
    // A response with more samples would have more gain.
    detail::amplify(frames, *info.rate / *signal.rate);
  }
  // Text has no precision of its own.
  if (detail::is_number_list(path)) frames = detail::rounded_to(frames, signal.dtype);
  return {channel_rows(frames, detail::common_dtype(frames.dtype(), signal.dtype)), info.are_integers};
}

void move_captures(detail::SignalInfo& info, const std::function<int64_t(int64_t start)>& moved) {
  for (const dsp::Capture& capture : std::exchange(info.captures, {})) {
    const int64_t start = std::max<int64_t>(moved(capture.start), 0);
    if (start >= info.frames) break;
    if (!info.captures.empty() && info.captures.back().start == start) info.captures.pop_back();
    info.captures.push_back({start, capture.frequency});
  }
}

Array channel_rows(const Array& frames, DType dtype) { return detail::rows_of(frames.moveaxis(0, 1), dtype); }

void read_in_chunks(detail::SignalSource& input, int64_t frames,
                    const std::function<void(const Array& frames)>& visit) {
  Progress progress("filtering");
  for (int64_t done = 0; done < input.info.frames; done += frames) {
    detail::InterruptScope::poll();
    progress.show(static_cast<double>(done) / static_cast<double>(input.info.frames));
    visit(input.read(frames));
  }
}

void stream(detail::SignalSource& input, std::unique_ptr<detail::Stencil> stencil, int64_t channels,
            DType dtype, const Wanted& wanted, const RowVisitor& visit) {
  const detail::Gearing gearing = stencil->gearing;
  const int64_t chunk =
      std::max<int64_t>(kChunkValues / channels / detail::ceil_div(gearing.out_step, gearing.in_step), 1);
  detail::Continuation continuation(std::move(stencil));
  const auto pass_on = [&](const Array& rows) {
    const int64_t first = continuation.outputs() - rows.shape()[1];
    const int64_t skipped = std::max<int64_t>(wanted.first - first, 0);
    if (skipped < rows.shape()[1]) visit(rows.slice(skipped, rows.shape()[1], -1));
  };
  read_in_chunks(input, chunk, [&](const Array& frames) {
    const int64_t count = frames.shape()[0];
    const Array rows = Array::empty({channels, continuation.completed_by(count)}, dtype);
    continuation.advance(channel_rows(frames, dtype).broadcast_to({channels, count}).contiguous(), rows);
    pass_on(rows);
  });
  const int64_t step = detail::ceil_div(kChunkValues, channels * gearing.out_step) * gearing.out_step;
  while (continuation.outputs() < wanted.end) {
    const Array rows = Array::empty({channels, std::min(step, wanted.end - continuation.outputs())}, dtype);
    continuation.finish(rows);
    pass_on(rows);
  }
}

void write_signal(const SignalArguments& arguments, const detail::SignalInfo& info,
                  const std::function<void(const RowVisitor&)>& produce, std::optional<DType> working) {
  const std::string extension = detail::extension_of(arguments.output);
  const bool is_audio = extension == ".wav" || extension == ".flac";
  if (is_audio && !info.rate && (arguments.iq || !detail::is_complex(info.dtype)))
    throw InvalidArgument(
        fmt::format("{} needs a sample rate; pass --input-rate", detail::quoted(arguments.output)));
  const auto create = [&](const std::optional<std::string>& encoding) {
    return detail::create_signal(arguments.output, info, {encoding, arguments.axis, arguments.iq});
  };
  std::optional<std::string> kept = kept_encoding(arguments, info);
  auto sink = create(kept ? kept : arguments.encoding);
  const double gain = gain_for(arguments, produce);
  double peak = 0;
  const auto write = [&](const Array& rows) {
    // A long filter's block goes out in parts, which spares whole copies of it.
    const int64_t step = kChunkValues / info.channels + 1;
    for (int64_t first = 0; first < rows.shape()[1]; first += step) {
      const Array frames =
          rows.moveaxis(0, 1).slice(first, std::min(first + step, rows.shape()[1])).contiguous();
      if (gain != 1) detail::amplify(frames, gain);
      if (is_audio || extension.starts_with(".c")) peak = std::max(peak, peak_of(frames));
      sink->write(frames);
      if (kept && extension == ".wav" && sink->clipped > 0) throw DepthClips();
    }
  };
  try {
    produce(write);
  } catch (const DepthClips&) {
    fmt::print(stderr, "warning: the result does not fit the input's {} bits, so it is written in floats\n",
               info.pcm_bits);
    kept.reset();
    sink.reset();
    sink = create({});
    produce(write);
  }
  if (sink->clipped > 0 || (is_audio && peak > 1)) {
    fmt::print(stderr,
               "warning: the result peaks at {:.3g} ({:+.1f} dB), so {}; pass --normalize or --gain\n", peak,
               20 * isokern::log10(peak),
               sink->clipped > 0 ? fmt::format("{} values clip", sink->clipped) : "it will clip when played");
  }
  if (info.captures.size() > 1 && !info.frequency && !extension.starts_with(".sigmf"))
    fmt::print(stderr, "warning: only SigMF can keep the tunings of the {} captures\n", info.captures.size());
  sink->commit();
  fmt::print(stderr, "wrote {}: {} frames of {} {}{}, computed in {} on {}\n",
             detail::quoted(arguments.output), info.frames, info.channels,
             info.channels == 1 ? "channel" : "channels",
             info.rate ? fmt::format(" at {} Hz", *info.rate) : "", dtype_name(working.value_or(info.dtype)),
             last_device().value_or(Device()).name());
}

}  // namespace isokern::cli
