#include "ops/statistics/product_chains.hpp"

#include "core/dtypes.hpp"
#include "isokern/math.hpp"

namespace isokern::detail {
namespace {

struct Scaled {
  TracedList parts;
  Traced scale;
};

struct FloatFormat {
  explicit FloatFormat(DType of) : dtype(of) {}

  DType dtype;
  DType bits = dtype == DType::float32 ? DType::int32 : DType::int64;
  int fraction_bits = dtype == DType::float32 ? 23 : 52;
  int bias = dtype == DType::float32 ? 127 : 1023;

  /// For an exponent within twice the normal range. Only the second product can round.
  Traced times_power_of_two(const Traced& x, const Traced& exponent) const {
    const auto power = [&](const Traced& n) { return ((n + bias) << fraction_bits).bit_cast(dtype); };
    return x * power(exponent >> 1) * power(exponent - (exponent >> 1));
  }
};

/// Brings the larger part between 1 and 2, unless it is 0 or not finite.
Scaled normalised(Scaled x) {
  if (!is_float(x.parts[0].dtype())) return x;
  const FloatFormat format(x.parts[0].dtype());
  const Traced size = x.parts.size() == 1 ? abs(x.parts[0]) : maximum(abs(x.parts[0]), abs(x.parts[1]));
  constexpr int kLift = 64;
  const Traced is_small = size < 1;
  const Traced field = where(is_small, size * 0x1p64, size).bit_cast(format.bits) >> format.fraction_bits;
  const Traced exponent =
      where(size > 0 && isfinite(size), where(is_small, field - kLift, field) - format.bias, 0);
  for (Traced& part : x.parts) part = format.times_power_of_two(part, -exponent);
  x.scale += 2 * exponent;
  return x;
}

TracedList unscaled(const Scaled& given) {
  if (!is_float(given.parts[0].dtype())) return given.parts;
  const Scaled x = normalised(given);
  const FloatFormat format(x.parts[0].dtype());
  const int reach = 2 * (format.bias - 1);
  const Traced exponent = clip(x.scale >> 1, -reach, reach).astype(format.bits);
  TracedList parts;
  for (const Traced& part : x.parts) parts.push_back(format.times_power_of_two(part, exponent));
  return parts;
}

Scaled times(const Scaled& earlier, const Scaled& later, bool has_heads) {
  const TracedList& a = earlier.parts;
  const TracedList& b = later.parts;
  Scaled product{a.size() == 1 ? TracedList{a[0] * b[0]}
                               : TracedList{a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]},
                 earlier.scale + later.scale};
  if (!has_heads) return product;
  const Traced restarts = (later.scale & 1) != 0;
  for (size_t k = 0; k < a.size(); ++k) product.parts[k] = where(restarts, b[k], product.parts[k]);
  product.scale = where(restarts, later.scale, product.scale);
  return product;
}

Scaled taken(std::span<const Traced>& given, int parts, Tag tag, DType dtype) {
  Scaled x{{}, (tag == Tag::none ? Traced(0) : given[parts]).astype(DType::int64)};
  for (const Traced& part : given.first(parts)) x.parts.push_back(part.astype(dtype));
  given = given.subspan(parts + (tag == Tag::none ? 0 : 1));
  return x;
}

TracedList chain(std::span<const Traced> given, int parts, Tag tag, Yield yield) {
  const DType dtype = given[0].dtype();
  const Scaled earlier = normalised(taken(given, parts, Tag::scale, dtype));
  TracedList results;
  std::optional<Scaled> running;
  while (!given.empty()) {
    Scaled factor = taken(given, parts, tag, dtype);
    if (tag != Tag::scale) factor = normalised(factor);
    running = running ? times(*running, factor, tag != Tag::none) : factor;
    if (yield <= Yield::last && !given.empty()) continue;
    Scaled result = yield == Yield::total ? *running : times(earlier, *running, tag != Tag::none);
    if (yield == Yield::elements) {
      result.parts = unscaled(result);
    } else {
      result = normalised(result);
      result.parts.push_back(result.scale);
    }
    // A scale of integers is a constant, and every result needs the factors' shape.
    for (const Traced& part : result.parts) results.push_back(where(factor.parts[0] != 0, part, part));
  }
  return results;
}

template <int kParts, Tag kTag, Yield kYield>
TracedList chain_of(std::span<const Traced> given) {
  return chain(given, kParts, kTag, kYield);
}

template <int kParts, Tag kTag>
InnerFunction chain_yielding(Yield yield) {
  constexpr InnerFunction kKernels[] = {
      chain_of<kParts, kTag, Yield::total>, chain_of<kParts, kTag, Yield::last>,
      chain_of<kParts, kTag, Yield::prefixes>, chain_of<kParts, kTag, Yield::elements>};
  return kKernels[static_cast<int>(yield)];
}

template <int kParts>
InnerFunction chain_with(Tag tag, Yield yield) {
  if (tag == Tag::none) return chain_yielding<kParts, Tag::none>(yield);
  return tag == Tag::head ? chain_yielding<kParts, Tag::head>(yield)
                          : chain_yielding<kParts, Tag::scale>(yield);
}

}  // namespace

InnerFunction chain_kernel(int parts, Tag tag, Yield yield) {
  return parts == 1 ? chain_with<1>(tag, yield) : chain_with<2>(tag, yield);
}

InnerFunction unscaling_kernel() {
  return [](std::span<const Traced> given) {
    return unscaled(taken(given, static_cast<int>(given.size()) - 1, Tag::scale, given[0].dtype()));
  };
}

}  // namespace isokern::detail
