#include "signal_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <memory>
#include <utility>

#include "common/checked_range.hpp"
#include "common/extension.hpp"
#include "common/text.hpp"
#include "isokern/astype.hpp"
#include "isokern/dsp/levels.hpp"
#include "isokern/dsp/resample.hpp"
#include "isokern/interrupt.hpp"
#include "isokern/math.hpp"
#include "terminal.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

double gain_for(const SignalArguments& arguments, const std::function<void(const dsp::ChunkSink&)>& produce) {
  const double gain = isokern::pow(
      10, common::checked_range("dsp", "--gain", arguments.gain.value_or(0), -300.0, 300.0) / 20);
  if (!arguments.normalize) return gain;
  double peak = 0;
  produce([&](const Array& frames) { peak = std::max(peak, dsp::peak(frames)); });
  if (std::isinf(peak)) throw InvalidArgument("the result is infinite somewhere, so it cannot be normalised");
  // The highest level of 8 bits, so that no encoding clips.
  return peak > 0 ? gain * 127 / 128 / peak : gain;
}

/// The input's depth, where the output is audio and no other was asked for.
std::optional<std::string> kept_encoding(const SignalArguments& arguments, const dsp::SignalInfo& info) {
  const std::string extension = common::extension_of(arguments.output);
  if (arguments.encoding || info.pcm_bits == 0 || !common::is_among(extension, {".wav", ".flac"})) return {};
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
    note_input(source);
    std::ifstream pipe(source, std::ios::binary);
    OutputFile& file =
        copy_of_pipe_.emplace(std::filesystem::path(arguments.output).replace_filename("piped-input"));
    std::vector<char> bytes(1 << 20);
    do {
      check_interrupt();
      file.write(bytes.data(), pipe.read(bytes.data(), std::ssize(bytes)).gcount());
    } while (pipe);
    if (!pipe.eof()) throw FileError(fmt::format("cannot read {}", common::quoted(arguments.input)));
    file.close();
  }
  info_ = unread_.emplace(opened(true)).info();
  if (arguments.input_rate) info_.rate = parse_frequency(*arguments.input_rate);
  if (info_.frames == 0)
    throw InvalidArgument(fmt::format("{} has no samples", common::quoted(arguments.input)));
}

dsp::Reader SignalInput::open() const {
  std::optional<dsp::Reader> first = std::exchange(unread_, {});
  return first ? std::move(*first) : opened(false);
}

void SignalInput::stream(const Pass& pass, const dsp::ChunkSink& sink) const {
  dsp::Reader file = open();
  Progress progress("filtering");
  int64_t done = 0;
  const auto source = [&](int64_t count) {
    progress.show(static_cast<double>(done) / static_cast<double>(info_.frames));
    done += count;
    return file.read(count);
  };
  pass(source, sink);
}

std::string SignalInput::renamed(std::string_view message) const {
  if (!copy_of_pipe_) return std::string(message);
  const size_t name_length = common::quoted(copy_of_pipe_->temporary_path().string()).size();
  return fmt::format("the piped input{}", message.substr(std::min(name_length, message.size())));
}

dsp::Reader SignalInput::opened(bool warns) const try {
  const auto on_warning = [&](const std::string& message) {
    if (warns) warn(renamed(message));
  };
  return dsp::Reader(copy_of_pipe_ ? copy_of_pipe_->temporary_path().string() : arguments_.input,
                     {arguments_.format, arguments_.cu8_zero.value_or(128), arguments_.float64,
                      arguments_.axis, arguments_.iq, on_warning});
} catch (const FormatError& error) {
  throw FormatError(renamed(error.what()));
}

double SignalInput::rate() const {
  if (info_.rate) return *info_.rate;
  throw InvalidArgument(
      fmt::format("{} has no sample rate; pass --input-rate", common::quoted(arguments_.input)));
}

Array rounded_for(const dsp::SignalInfo& signal, const Array& values) {
  if (signal.dtype == DType::float64 || signal.dtype == DType::complex128) return values;
  return astype(values, values.dtype() == DType::complex128 ? DType::complex64 : DType::float32);
}

Taps read_kernel(const std::string& path, const SignalArguments& arguments, const dsp::SignalInfo& signal) {
  dsp::ReadOptions options{.cu8_zero = arguments.cu8_zero.value_or(128), .axis = arguments.axis};
  dsp::Reader file(path, options);
  if (arguments.iq && file.info().channels == 2) {
    options.iq = true;
    // The first opening gave the warnings.
    options.on_warning = [](const std::string&) {};
    file = dsp::Reader(path, options);
  }
  const dsp::SignalInfo& info = file.info();
  const std::string names = fmt::format("{} and {}", common::quoted(arguments.input), common::quoted(path));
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
  common::checked_range<int64_t>(common::quoted(path), "the number of taps", info.frames, 0, dsp::kMaxTaps);
  Array frames = file.read_all();
  if (frames.size() == 0) throw InvalidArgument(fmt::format("{} has no samples", common::quoted(path)));
  if (rates_differ && arguments.resample) {
    const auto [up, down] = rate_ratio(*info.rate, *signal.rate);
    frames = dsp::resample_poly(frames, up, down);
    // A response with more samples would have more gain.
    dsp::amplify(frames, *info.rate / *signal.rate);
  }
  return {info.is_text ? rounded_for(signal, frames) : frames, info.are_integers};
}

void write_signal(const SignalArguments& arguments, const SignalInput& input, const dsp::SignalInfo& info,
                  const Pass& pass, std::optional<DType> working) {
  const std::string extension = common::extension_of(arguments.output);
  const bool is_audio = extension == ".wav" || extension == ".flac";
  if (is_audio && !info.rate && (arguments.iq || !info.is_complex()))
    throw InvalidArgument(
        fmt::format("{} needs a sample rate; pass --input-rate", common::quoted(arguments.output)));
  const auto produce = [&](const dsp::ChunkSink& sink) {
    // A long filter's block goes out in parts, which spares whole copies of it.
    input.stream(pass, [&, step = kChunkValues / info.channels + 1](const Array& chunk) {
      for (int64_t first = 0; first < chunk.shape()[0]; first += step)
        sink(chunk.slice(first, std::min(first + step, chunk.shape()[0])).contiguous());
    });
  };
  std::optional<std::string> kept = kept_encoding(arguments, info);
  dsp::WriteOptions options{kept ? kept : arguments.encoding, arguments.axis, arguments.iq};
  auto file = std::make_unique<dsp::Writer>(arguments.output, info, options);
  const double gain = gain_for(arguments, produce);
  double peak = 0;
  const auto write = [&](const Array& frames) {
    if (gain != 1) dsp::amplify(frames, gain);
    if (is_audio || extension.starts_with(".c")) peak = std::max(peak, dsp::peak(frames));
    file->write(frames);
    if (kept && extension == ".wav" && file->clipped() > 0) throw DepthClips();
  };
  try {
    produce(write);
  } catch (const DepthClips&) {
    fmt::print(stderr, "warning: the result does not fit the input's {} bits, so it is written in floats\n",
               info.pcm_bits);
    kept.reset();
    options.encoding.reset();
    file.reset();
    file = std::make_unique<dsp::Writer>(arguments.output, info, options);
    produce(write);
  }
  if (file->clipped() > 0 || (is_audio && peak > 1)) {
    fmt::print(
        stderr, "warning: the result peaks at {:.3g} ({:+.1f} dB), so {}; pass --normalize or --gain\n", peak,
        20 * isokern::log10(peak),
        file->clipped() > 0 ? fmt::format("{} values clip", file->clipped()) : "it will clip when played");
  }
  if (info.captures.size() > 1 && !info.frequency && !extension.starts_with(".sigmf"))
    fmt::print(stderr, "warning: only SigMF can keep the tunings of the {} captures\n", info.captures.size());
  file->commit();
  fmt::print(stderr, "wrote {}: {} frames of {} {}{}, computed in {} on {}\n",
             common::quoted(arguments.output), info.frames, info.channels,
             info.channels == 1 ? "channel" : "channels",
             info.rate ? fmt::format(" at {} Hz", *info.rate) : "", dtype_name(working.value_or(info.dtype)),
             last_device().value_or(Device()).name());
}

}  // namespace isokern::cli
