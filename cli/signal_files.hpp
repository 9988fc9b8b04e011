#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "commands.hpp"
#include "io/signals/streams.hpp"
#include "ops/dsp/pieces.hpp"

// How the dsp commands read, stream and write.
namespace isokern::cli {

using Source = std::unique_ptr<detail::SignalSource>;

/// The command's input. With `needs_length`, a pipe is read to its end first.
Source open_input(const SignalArguments& arguments, bool needs_length = false);

/// A second file that goes with `signal`, as a row for each channel. Throws InvalidArgument if their channels
/// differ, or their rates do and that was not allowed.
Array read_kernel(const std::string& path, const SignalArguments& arguments,
                  const detail::SignalInfo& signal);

/// Frames as a row for each channel, in the precision of `dtype`.
Array channel_rows(const Array& frames, DType dtype);

using RowVisitor = std::function<void(const Array& rows)>;

/// Which outputs of a stencil are wanted.
struct Wanted {
  int64_t first;
  /// Where they end, for an input of this many frames.
  std::function<int64_t(int64_t)> end;
};

/// Streams `input` through a stencil that makes `channels` rows of `dtype`.
void stream(detail::SignalSource& input, std::unique_ptr<detail::Stencil> stencil, int64_t channels,
            DType dtype, const Wanted& wanted, const RowVisitor& visit);

/// Writes the rows that `produce` gives to its visitor, at the level that the arguments ask for. To
/// normalise, it has them produced twice.
void write_signal(const SignalArguments& arguments, const detail::SignalInfo& info,
                  const std::function<void(const RowVisitor&)>& produce);

}  // namespace isokern::cli
