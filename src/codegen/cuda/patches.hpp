#pragma once

#include "codegen/executable.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail::codegen::ptx {

/// Covers a launch with up to three. Where an input is transposed, they give each warp a patch of rows and
/// columns instead of a stretch of one row, so that it uses all the memory that it fetches.
/// `item_bytes` has the size of an element of each input and output, and 0 for an input that counts.
void for_each_patched(const Launch& launch, std::span<const int64_t> item_bytes,
                      FunctionRef<void(const Launch&)> visit);

}  // namespace isokern::detail::codegen::ptx
