#include "ops/dsp/time_axis.hpp"

#include <fmt/format.h>

#include "core/channels.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

[[noreturn]] void refuse_frames(std::string_view operation, const Shape& shape) {
  throw InvalidArgument(
      fmt::format("{}: the shape {} may be (frames, channels); pass axis=0 if it is, or axis=-1 for a batch "
                  "of short rows",
                  operation, format_shape(shape)));
}

}  // namespace

void expect_plain_time_axis(std::string_view operation, const SignalSpec& samples) {
  const Shape& shape = samples.shape;
  // A stack of mono or stereo clips. Any other short last axis of such an array is more likely time.
  if (const size_t rank = shape.size();
      rank > 2 && (shape.back() == 1 || shape.back() == 2) && shape[rank - 2] > kMostObviousChannels) {
    throw InvalidArgument(
        fmt::format("{}: the shape {} may end in (frames, channels); pass axis=-2 if it does, or axis=-1 for "
                    "a batch of short rows",
                    operation, format_shape(shape)));
  }
  if (samples.rank() == 2 && !are_frames(samples) && looks_like_frames(shape[0], shape[1]))
    refuse_frames(operation, shape);
}

void expect_plain_stream_axis(std::string_view operation, const SignalSpec& chunk) {
  expect_plain_time_axis(operation, chunk);
  const Shape& shape = chunk.shape;
  if (chunk.rank() == 2 && !are_frames(chunk) && shape != Shape{1, 1} &&
      looks_like_frames(INT64_MAX, shape[1]))
    refuse_frames(operation, shape);
}

int time_axis(std::string_view operation, const SignalSpec& samples, std::optional<int> given) {
  if (!given) expect_plain_time_axis(operation, samples);
  return resolve_axis(operation, given.value_or(are_frames(samples) ? 0 : -1), samples.rank());
}

SignalSpec vector_if_mono(const SignalSpec& samples) {
  if (!are_frames(samples) || samples.shape[1] != 1) return samples;
  return SignalSpec({{samples.shape[0]}, samples.dtype});
}

}  // namespace isokern::detail
