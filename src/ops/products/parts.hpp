#pragma once

#include "ops/products/product.hpp"

namespace isokern::detail {

/// Cuts a product into parts that a kernel can take, brings each to `device`, and multiplies it. The dtype of
/// `out` is real, of 32 or 64 bits.
void multiply_in_parts(const Product& product, const Device& device);

}  // namespace isokern::detail
