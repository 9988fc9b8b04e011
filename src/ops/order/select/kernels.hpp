#pragma once

#include <cstdint>

#include "backends/dispatch.hpp"

namespace isokern::detail::order {

/// Which of `size` elements are chosen, in the device's memory.
struct Marks {
  int64_t size;
  /// A bit for each element, with room for whole tiles.
  uint32_t* bits;
  /// For each tile: how many it has chosen, and later how many it and those before it have.
  uint32_t* counts;
};

struct SelectKernels {
  /// The elements in a tile: a multiple of 32.
  int64_t tile;
  /// Chooses where the byte in `flags` is not zero.
  void (*mark)(const Device& device, const uint8_t* flags, const Marks& marks);
  /// Copies the chosen elements of 1, 2, 4 or 8 `bytes`. With no `elements`, it writes their int64 indices
  /// plus `first_index`.
  void (*gather)(const Device& device, const Marks& marks, const void* elements, int64_t bytes,
                 int64_t first_index, void* chosen);

  static SelectKernels cpu();
  static SelectKernels cuda();
  static SelectKernels jit();
};

}  // namespace isokern::detail::order
