#pragma once

#include "../../common/sensor.hpp"

namespace isokern::detail {

using common::checked_sensor;
using common::is_valid_sensor;
using common::kLongestSensorSide;

}  // namespace isokern::detail
