#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "commands/signals.hpp"
#include "isokern/dsp/files.hpp"
#include "isokern/dsp/streamed.hpp"
#include "isokern/files.hpp"

// How the dsp commands read and write.
namespace isokern::cli {

inline constexpr int64_t kChunkValues = 1 << 20;

/// Goes once through a signal, and gives the sink what it makes of it.
using Pass = std::function<void(const dsp::FrameSource& source, const dsp::ChunkSink& sink)>;

/// A command's input. A pipe is first copied to a temporary file beside the output, since a signal's length
/// decides its blocks, and so its bits.
class SignalInput {
 public:
  explicit SignalInput(const SignalArguments& arguments);

  const dsp::SignalInfo& info() const { return info_; }

  /// Throws InvalidArgument if it is unknown.
  double rate() const;

  /// From the start.
  dsp::Reader open() const;
  /// Makes a pass from the start, and shows its progress.
  void stream(const Pass& pass, const dsp::ChunkSink& sink) const;

 private:
  dsp::Reader opened(bool warns) const;
  /// A message about the file, which starts with its name.
  std::string renamed(std::string_view message) const;

  const SignalArguments& arguments_;
  std::optional<OutputFile> copy_of_pipe_;
  /// The first pass, since opening may take a whole decoding.
  mutable std::optional<dsp::Reader> unread_;
  dsp::SignalInfo info_;
};

/// Numbers that have no precision of their own, in that of the signal.
Array rounded_for(const dsp::SignalInfo& signal, const Array& values);

struct Taps {
  Array frames;
  bool are_integers = false;
  bool is_designed = false;
};

/// A second file that goes with `signal`. Throws InvalidArgument if their channels
/// differ, or their rates do and that was not allowed.
Taps read_kernel(const std::string& path, const SignalArguments& arguments, const dsp::SignalInfo& signal);

/// Writes what the pass makes of the input, which `info` describes, at the level that the arguments ask for.
/// To normalise, or to give up a depth that clips, it makes the pass twice. `working` is the dtype to report,
/// if the result was rounded from another.
void write_signal(const SignalArguments& arguments, const SignalInput& input, const dsp::SignalInfo& info,
                  const Pass& pass, std::optional<DType> working = {});

}  // namespace isokern::cli
