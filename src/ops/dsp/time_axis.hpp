#pragma once

#include <optional>
#include <string_view>

#include "isokern/dsp/samples.hpp"
#include "ops/output.hpp"

// Which axis an operation runs along when it is given none.
namespace isokern::detail {

/// All that a plan knows of Samples.
struct SignalSpec : ArraySpec {
  bool has_time_first = false;
  std::optional<double> rate;

  SignalSpec() = default;
  explicit SignalSpec(ArraySpec array, bool time_is_first = false, std::optional<double> known_rate = {})
      : ArraySpec(std::move(array)), has_time_first(time_is_first && rank() > 1), rate(known_rate) {}
  SignalSpec(const dsp::Samples& samples)
      : SignalSpec(spec_of(samples), samples.has_time_first(), samples.rate()) {}
};

/// Whether these are known to be (frames, channels). Spectra of three axes have their bins first, which only
/// istft() goes by.
inline bool are_frames(const SignalSpec& samples) { return samples.has_time_first && samples.rank() == 2; }

/// Throws InvalidArgument for a bare matrix that looks like (frames, channels), or a stack of such.
void expect_plain_time_axis(std::string_view operation, const SignalSpec& samples);

/// The same for a stream's first chunk, which may have fewer frames than channels.
void expect_plain_stream_axis(std::string_view operation, const SignalSpec& chunk);

/// Counted from the front.
int time_axis(std::string_view operation, const SignalSpec& samples, std::optional<int> given);

/// Frames of one channel as a vector, and anything else as it is.
SignalSpec vector_if_mono(const SignalSpec& samples);

/// The elements of a vector, or of a single column.
inline Array first_column(const Array& array) {
  return array.as_strided({array.shape()[0]}, {array.strides()[0]});
}

/// What an operation along `axis` makes of `input`.
inline SignalSpec made_from(const SignalSpec& input, int axis, ArraySpec result) {
  return SignalSpec(std::move(result), are_frames(input) && axis == 0);
}

}  // namespace isokern::detail
