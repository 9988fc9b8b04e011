#pragma once

#include <optional>

#include "isokern/device.hpp"

namespace isokern::detail {

/// The device that an operation runs on: `requested`, else the GPU that is the input's `home`, else
/// the default. `auto` keeps work beside its data, unless the operation finds it `worth_uploading`.
/// The result is recorded for last_device().
Device choose_device(const std::optional<Device>& requested, const Device& home,
                     bool worth_uploading = false);

/// The device whose memory `device` works in: itself for a GPU, else `cpu`.
inline Device memory_of(const Device& device) { return device.is_gpu() ? device : Device(); }

}  // namespace isokern::detail
