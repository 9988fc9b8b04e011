#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "commands/signals.hpp"
#include "io/file.hpp"
#include "io/signals/streams.hpp"
#include "ops/dsp/pieces.hpp"

// How the dsp commands read, stream and write.
namespace isokern::cli {

inline constexpr int64_t kChunkValues = 1 << 20;

using Source = std::unique_ptr<detail::SignalSource>;

/// A command's input. A pipe is first copied to a temporary file beside the output, since a signal's length
/// decides its blocks, and so its bits.
class SignalInput {
 public:
  explicit SignalInput(const SignalArguments& arguments);

  /// From the start.
  Source open() const;
  const detail::SignalInfo& info() const { return info_; }

  /// Throws InvalidArgument if it is unknown.
  double rate() const;

 private:
  Source opened(bool warns) const;
  /// A message about the file, which starts with its name.
  std::string renamed(std::string_view message) const;

  const SignalArguments& arguments_;
  std::optional<detail::OutputFile> copy_of_pipe_;
  /// The first pass, since opening may take a whole decoding.
  mutable Source unread_;
  detail::SignalInfo info_;
};

struct Taps {
  Array rows;  ///< One for each channel.
  bool are_integers = false;
  bool is_designed = false;
};

/// A second file that goes with `signal`. Throws InvalidArgument if their channels
/// differ, or their rates do and that was not allowed.
Taps read_kernel(const std::string& path, const SignalArguments& arguments, const detail::SignalInfo& signal);

/// Frames as a row for each channel, in the precision of `dtype`.
Array channel_rows(const Array& frames, DType dtype);

/// Gives the captures the starts that they have in a result of `info.frames`, and drops those that have no
/// frame there.
void move_captures(detail::SignalInfo& info, const std::function<int64_t(int64_t start)>& moved);

using RowVisitor = std::function<void(const Array& rows)>;

/// Reads all of `input`, at most `frames` at a time, and shows the progress.
void read_in_chunks(detail::SignalSource& input, int64_t frames,
                    const std::function<void(const Array& frames)>& visit);

/// Which outputs of a stencil are wanted.
struct Wanted {
  int64_t first;
  int64_t end;
};

/// Streams `input` through a stencil that makes `channels` rows of `dtype`.
void stream(detail::SignalSource& input, std::unique_ptr<detail::Stencil> stencil, int64_t channels,
            DType dtype, const Wanted& wanted, const RowVisitor& visit);

/// Writes the rows that `produce` gives to its visitor, at the level that the arguments ask for. To
/// normalise, or to give up a depth that clips, it has them produced twice. `working` is the dtype to report,
/// if the rows were rounded from another.
void write_signal(const SignalArguments& arguments, const detail::SignalInfo& info,
                  const std::function<void(const RowVisitor&)>& produce, std::optional<DType> working = {});

}  // namespace isokern::cli
