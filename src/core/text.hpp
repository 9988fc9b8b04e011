#pragma once

#include "../../common/text.hpp"

namespace isokern::detail {

using common::find_choice;
using common::folded;
using common::format_bytes;
using common::format_shape;
using common::is_among;
using common::is_digit;
using common::parse_choice;
using common::parse_integer;
using common::parse_number;
using common::quoted;
using common::trimmed;

}  // namespace isokern::detail
