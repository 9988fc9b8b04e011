#pragma once

#include "core/backend.hpp"

namespace isokern::detail {

/// The CUDA devices of this process. The first call loads the driver.
const Inventory& cuda_inventory();

/// Whether this process was forked from one that had loaded the driver, which then refuses it.
bool cuda_lost_to_fork();

/// Throws DeviceUnavailable in such a process.
void expect_cuda_usable();

}  // namespace isokern::detail
