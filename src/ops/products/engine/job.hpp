#pragma once

#include <array>
#include <cstdint>

#include "isokern/detail/function_ref.hpp"
#include "isokern/detail/portability.hpp"
#include "ops/products/product.hpp"

namespace isokern::detail {

/// A number of elements in each array of a product.
struct ProductOffsets {
  int64_t a = 0;
  int64_t b = 0;
  int64_t out = 0;

  ProductOffsets operator*(int64_t times) const { return {a * times, b * times, out * times}; }
};

struct ProductAxis {
  int64_t extent = 1;
  ProductOffsets step{};
};

inline constexpr int kWalkAxes = 3;

/// Nested loops that count as one index. The fastest comes first.
struct ProductWalk : std::array<ProductAxis, kWalkAxes> {
  int64_t count() const { return (*this)[0].extent * (*this)[1].extent * (*this)[2].extent; }
  bool is_linear() const { return count() == front().extent; }
  ProductOffsets offsets_of(int64_t index) const;

  /// The same with the fewest loops.
  ProductWalk merged() const;
  /// The same for `a` and `out` alone.
  ProductWalk merged_without_b() const;
};

/// out[batch, row, column] is the sum of a[batch, row, term] b[batch, term, column] over the terms.
///
/// A chain starts from +0 and a result of -0 becomes +0, so a kernel may add products of zeros to the last
/// chain.
struct ProductJob {
  /// The arrays are in one memory, and have elements of one size. `out` has no gaps, and there are terms.
  explicit ProductJob(Product product);

  Array a;
  Array b;
  Array out;
  ProductWalk batches;
  ProductAxis rows;
  ProductWalk columns;
  ProductWalk terms;

  /// With padding, the first two loops of `columns` and `terms` go across and down an image, and what lies
  /// outside it is zero. Without, these slides stay on the one pixel.
  Slides slides{{{0, 0, 0}, {0, 0, 0}}};
  int64_t height = 1;
  int64_t width = 1;
  /// The offset of the first term in `b`, which may lie in the padding.
  int64_t b_start = 0;

  /// Whether a term takes more than a stride to find.
  bool has_patches = false;

  DType dtype() const { return out.dtype(); }

 private:
  void fold_batches();
  void transpose();
};

/// The terms in the smallest block of chains that holds so many.
int64_t block_of_chains(int64_t terms);

/// The totals of earlier blocks that a kernel holds at most within such a block.
int stack_levels(int64_t piece_terms);

/// `multiply(totals)` writes what `out` would hold for each block of `piece_terms`, one after the other.
/// Those are then added into `out`.
void multiply_by_pieces(const Device& device, const ProductJob& job, int64_t piece_terms,
                        FunctionRef<void(void*)> multiply);

}  // namespace isokern::detail
