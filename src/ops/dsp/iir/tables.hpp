#pragma once

#include <optional>
#include <vector>

#include "ops/dsp/iir/kernels.hpp"

namespace isokern::detail::iir {

/// What joins a filter's blocks, on the host. Matrices are as carry.cl reads them.
struct Tables {
  /// For each sample of a block, its weights in some orthogonal vectors. The block's sums with those lose no
  /// accuracy, where the recursion itself would amplify their rounding.
  Array basis;
  /// First the matrix that makes the block's last state of those sums. Then, for each level, the one that
  /// takes a state over kBlock kRadix^level samples of silence.
  Array matrices;
};

/// None if the filter is so unstable that blocks would lose a small input. `weights` are those of cascade.cl.
/// The latest results are kept.
std::optional<Tables> tables_of(const Form& form, const std::vector<double>& weights, DType dtype);

}  // namespace isokern::detail::iir
