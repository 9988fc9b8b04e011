#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "isokern/dsp/files.hpp"

namespace isokern::detail {

using dsp::SignalInfo;

inline constexpr int64_t kMostChannels = 1 << 20;

/// `info`, unless no signal can have its dtype or extents. That throws InvalidArgument.
inline SignalInfo checked_signal(std::string_view operation, const SignalInfo& info) {
  if (is_integral(info.dtype) || is_half(info.dtype)) {
    throw InvalidArgument(fmt::format("{}: a signal is float32, float64, complex64 or complex128, not {}",
                                      operation, dtype_name(info.dtype)));
  }
  checked_range<int64_t>(operation, "the number of channels", info.channels, 1, kMostChannels);
  checked_range<int64_t>(operation, "the number of frames", info.frames, 0, int64_t{1} << 60);
  checked_range(operation, "time_axis", info.time_axis.value_or(0), 0, 1);
  return info;
}

}  // namespace isokern::detail
