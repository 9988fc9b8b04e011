#pragma once

#include "../../common/checked_range.hpp"

namespace isokern::detail {

using common::checked_range;

}  // namespace isokern::detail
