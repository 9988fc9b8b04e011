#pragma once

#include "codegen/code.hpp"

namespace isokern::detail::codegen::ptx {

inline constexpr int kLanes = 32;

/// The block of a kernel whose rows take a warp or less.
inline constexpr int kThreadsOfShortRows = 128;

/// How a kernel shares out the elements. Each warp takes a stretch of them. It never changes a result.
struct Tiling {
  int width = 1;    ///< The elements of one load or store, where arrays are packed and aligned.
  int vectors = 1;  ///< A thread has so many times that.
  int threads = 128;
  /// How many blocks must fit on a multiprocessor, which settles the registers. With 0 the driver chooses.
  int resident_blocks = 0;

  static Tiling of(const Code& code);

  int per_thread() const { return width * vectors; }
  int per_warp() const { return kLanes * per_thread(); }
};

inline bool folds(const Code& code) { return !code.outputs.empty() && code.outputs[0].fold != Fold::none; }

}  // namespace isokern::detail::codegen::ptx
