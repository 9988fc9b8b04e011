// The operators of operators.hpp, on the bits of their elements.
//
// ADDS: the operator is a sum, else an extreme. SEGMENTED: a value's tag tells whether it holds a head.
// LOCATES: the tag is the extreme's index.
#include "ops/arrays/access/access.cl"

#if LOCATES
#define Tag u64
#define NO_TAG make64(ALL_ONES, ALL_ONES)
#else
#define Tag u32
#define NO_TAG 0
#endif

typedef struct {
  Element element;
  Tag tag;
} Value;

PARAMETER(Element, identity);
PARAMETER(Element, flip);

Value make_value(Element element, Tag tag) {
  Value value;
  value.element = element;
  value.tag = tag;
  return value;
}

#if ADDS
Element join(Element earlier, Element later) {
#if WIDE
#if FLOATS
  return add_f64(earlier, later);
#else
  return add64(earlier, later);
#endif
#elif ADDS_SUBNORMALS
  return as_uint(as_float(earlier) + as_float(later));
#elif FLOATS
  return add_keeping_subnormals(earlier, later);
#else
  return earlier + later;
#endif
}
#else
// The order of an unsigned key is the order of winning: NaN first, and both zeros level.
#if WIDE
u64 key_of(u64 element) {
  const u64 flipped = element ^ flip;
#if FLOATS
  const u64 magnitude = make64(flipped.x, flipped.y & ~SIGN);
  const u64 key = add64(make64(0, SIGN), select(magnitude, negate64(magnitude), is_negative64(flipped)));
  return select(key, widen(0), less64(make64(0, F64_INFINITY), magnitude));
#else
  return flipped ^ make64(0, SIGN);
#endif
}

bool beats(u64 a, u64 b) { return less64(key_of(a), key_of(b)); }
#else
u32 key_of(u32 element) {
  const u32 flipped = element ^ flip;
#if FLOATS
  const u32 magnitude = flipped & ~SIGN;
  return select(select(SIGN + magnitude, SIGN - magnitude, flipped >= SIGN), 0, magnitude > F32_INFINITY);
#else
  return flipped ^ SIGN;
#endif
}

bool beats(u32 a, u32 b) { return key_of(a) < key_of(b); }
#endif

Element join(Element earlier, Element later) { return select(earlier, later, beats(later, earlier)); }
#endif

Value combine(Value earlier, Value later) {
#if LOCATES
  // A tile is padded on the left too, where the padding must lose a tie.
  const bool replaces = select(beats(later.element, earlier.element), true, earlier.tag.y == ALL_ONES);
  return make_value(select(earlier.element, later.element, replaces),
                    select(earlier.tag, later.tag, replaces));
#elif SEGMENTED
  return make_value(select(join(earlier.element, later.element), later.element, later.tag != 0),
                    earlier.tag | later.tag);
#else
  return make_value(join(earlier.element, later.element), NO_TAG);
#endif
}
