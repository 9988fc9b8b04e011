#pragma once

#include <memory>
#include <vector>

#include "ops/dsp/cache.hpp"
#include "ops/dsp/iir/kernels.hpp"

namespace isokern::detail::iir {

/// A filter on a device, and what joins its blocks. Matrices are as carry.cl reads them.
struct Tables final : CachedTables {
  /// Those of cascade.cl.
  Array weights;
  /// For each sample of a block, its weights in some orthogonal vectors. The block's sums with those lose no
  /// accuracy, where the recursion itself would amplify their rounding.
  Array basis;
  /// First the matrix that makes the block's last state of those sums. Then, for each level, the one that
  /// takes a state over kBlock kRadix^level samples of silence.
  Array matrices;
  /// False if the filter is so unstable that blocks would lose a small input.
  bool joins_blocks = false;

  int64_t bytes() const override { return weights.size_bytes() + basis.size_bytes() + matrices.size_bytes(); }
};

/// From the cache. Less than a block needs the weights alone.
std::shared_ptr<const Tables> tables_of(const Device& device, const Form& form,
                                        const std::vector<double>& weights, DType dtype,
                                        bool has_whole_block);

}  // namespace isokern::detail::iir
