#pragma once

#include <cstdint>

#include "isokern/dsp/resample.hpp"

// What a filter sees beyond a signal's ends. `rows` is a contiguous matrix of floats or complex numbers.
namespace isokern::detail {

/// Whether the signal is to be filtered about one of its statistics.
constexpr bool is_background(dsp::PadMode padding) { return padding >= dsp::PadMode::mean; }

/// The rows, where they are, with `reach` more samples at each end. `padding` is no statistic.
Array continued_rows(const Array& rows, int64_t reach, dsp::PadMode padding, double cval);

/// That statistic of each row, as a column.
Array background_of(const Device& device, const Array& rows, dsp::PadMode padding);

/// Fills `to` with the rows plus `sign` times their background. All three are on one device.
void add_background(const Array& to, const Array& rows, const Array& background, int sign);

}  // namespace isokern::detail
