#pragma once

#include <cstdint>
#include <vector>

#include "backends/jit/context.hpp"

// Copies of any size and alignment, in the order of the device's queue.
namespace isokern::detail::jit {

/// Either side may be host memory.
void copy_bytes(Context& context, void* destination, const void* source, int64_t bytes);

void clear_bytes(Context& context, void* destination, int64_t bytes);

/// The strides count elements.
struct CopyAxis {
  int64_t extent = 1;
  int64_t to_stride = 0;
  int64_t from_stride = 0;
};

/// Assigns by index within the device's memory. No extent is 0.
void copy_elements(Context& context, void* destination, const void* source, int64_t element_bytes,
                   std::vector<CopyAxis> axes);

}  // namespace isokern::detail::jit
