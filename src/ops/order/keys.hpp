#pragma once

#include <cstdint>

#include "isokern/detail/portability.hpp"
#include "isokern/dtype.hpp"

// The order of every real dtype, as unsigned keys that integer arithmetic makes from an element's bits.
namespace isokern::detail::order {

enum class Direction : bool { ascending, descending };

/// A key has as many bits as its element; those above them mean nothing. `Word` may be traced.
template <class Word>
struct KeyRule {
  Word magnitude;  ///< The mask that drops a float's sign.
  Word flip;
  Word limit;   ///< Magnitudes above it are NaN, or true,
  Word beyond;  ///< and share this key.

  /// A negative float counts down from zero, so the two zeros meet.
  template <class Choose>
  ISOKERN_INLINE Word key_of(const Word& bits, const Choose& choose) const {
    const Word size = bits & magnitude;
    return choose(size > limit, beyond, choose(size == bits, size, Word(-size)) ^ flip);
  }

  ISOKERN_INLINE Word key_of(Word bits) const {
    return key_of(bits, [](bool condition, Word yes, Word no) { return condition ? yes : no; });
  }

  /// Of the elements with that key: +0, the quiet NaN, or the 1 for true. `Word` has the elements' size.
  ISOKERN_INLINE Word usual_element(Word key) const {
    const Word sign = ~magnitude;
    const Word number = key ^ flip;
    const Word usual_beyond = sign != 0 ? limit | limit >> 1 : beyond ^ flip;
    const Word element = (number & sign) != 0 ? Word(-number) | sign : number;
    return key == beyond ? usual_beyond : element;
  }

  template <class Narrow>
  ISOKERN_INLINE KeyRule<Narrow> as() const {
    return {Narrow(magnitude), Narrow(flip), Narrow(limit), Narrow(beyond)};
  }
};

/// For a complex dtype, that of its parts.
KeyRule<uint64_t> key_rule(DType dtype, Direction direction = Direction::ascending);

/// Calls `visitor` with an unsigned number of so many bytes.
template <class Visitor>
auto visit_word(int64_t bytes, const Visitor& visitor) {
  if (bytes == 1) return visitor(uint8_t{});
  if (bytes == 2) return visitor(uint16_t{});
  return bytes == 4 ? visitor(uint32_t{}) : visitor(uint64_t{});
}

}  // namespace isokern::detail::order
