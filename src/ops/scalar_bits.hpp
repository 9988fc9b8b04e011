#pragma once

#include <cstdint>
#include <string_view>

#include "isokern/dtype.hpp"
#include "isokern/scalar.hpp"

namespace isokern::detail {

/// The number as `dtype`, in the low bits. If it does not fit, throws InvalidArgument, calling it `role`.
uint64_t scalar_bits(std::string_view operation, std::string_view role, const Scalar& number, DType dtype);

}  // namespace isokern::detail
