#pragma once

#include "io/signals/formats.hpp"

// What the names of IQ recordings tell.
namespace isokern::detail {

/// The rate and the frequency, as rtl_433, gqrx, SDR# and HDSDR put them there.
SignalInfo info_in_name(const Path& path);

/// cu8, cs8, cs16 or cf32, if the name is that of raw IQ.
std::optional<std::string> format_in_name(const Path& path);

/// Throws InvalidArgument if the name gives another rate or frequency than `info`.
void expect_true_name(const Path& path, const SignalInfo& info);

}  // namespace isokern::detail
