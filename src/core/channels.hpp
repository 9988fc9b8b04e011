#pragma once

#include "../../common/channels.hpp"

namespace isokern::detail {

using common::kMostObviousChannels;
using common::looks_like_frames;

}  // namespace isokern::detail
