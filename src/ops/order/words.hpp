#pragma once

#include <span>

#include "isokern/detail/math/arithmetic.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/order/keys.hpp"

// Fused steps take elements as unsigned words, and their dtype's rule as numbers. One program then serves all
// dtypes of a size, and no device's floats touch them.
namespace isokern::detail::order {

/// A view of the elements' bits. Of complex numbers it shows the real (0) or imaginary (1) part.
Array words_of(const Array& array, int part = 0);

/// 2 for complex numbers, else 1.
int parts_in(DType dtype);

/// `taken[line, k] = lines[line, indices[line, k]]`, for matrices.
void take_along(const Array& lines, const Array& indices, const Array& taken);

/// The arguments of a fused step that begins with a rule's four numbers.
class Keyed {
 public:
  explicit Keyed(std::span<const Traced> arguments) : arguments_(arguments) {}

  /// The arguments after the rule.
  const Traced& operator[](size_t index) const { return arguments_[4 + index]; }

  KeyRule<Traced> rule() const { return {arguments_[0], arguments_[1], arguments_[2], arguments_[3]}; }
  Traced key_of(const Traced& word) const;
  /// 0 for a complex number without NaN, and up to 3 for the kinds that follow those.
  Traced nan_class(const Traced& real, const Traced& imaginary) const;
  /// The keys that order an element, the weightiest first.
  TracedList keys_of(const Traced& real, const Traced& imaginary, bool is_complex) const;

 private:
  std::span<const Traced> arguments_;
};

template <class... Operands>
void run_keyed(InnerFunction function, const KeyRule<uint64_t>& rule, const Array& output,
               const Operands&... operands) {
  run_inner(function, {rule.magnitude, rule.flip, rule.limit, rule.beyond, operands...}, {output});
}

/// The number of each line of a matrix, as a column.
inline Traced line_numbers(const Traced& matrix) { return arange(matrix.extent(0)).expand_dims(1); }

}  // namespace isokern::detail::order
