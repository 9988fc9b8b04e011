#pragma once

#include <optional>
#include <string_view>

#include "isokern/dsp/samples.hpp"

// Which axis an operation runs along when it is given none.
namespace isokern::detail {

/// Whether these are known to be (frames, channels). Spectra of three axes have their bins first, which only
/// istft() goes by.
inline bool are_frames(const dsp::Samples& samples) {
  return samples.has_time_first() && samples.rank() == 2;
}

/// Throws InvalidArgument for a bare matrix that looks like (frames, channels), or a stack of such.
void expect_plain_time_axis(std::string_view operation, const dsp::Samples& samples);

/// Counted from the front.
int time_axis(std::string_view operation, const dsp::Samples& samples, std::optional<int> given);

/// Frames of one channel as a vector, and anything else as it is.
dsp::Samples vector_if_mono(const dsp::Samples& samples);

/// What an operation along `axis` made of `input`.
inline dsp::Samples made_from(const dsp::Samples& input, int axis, Array result) {
  return {std::move(result), are_frames(input) && axis == 0};
}

}  // namespace isokern::detail
