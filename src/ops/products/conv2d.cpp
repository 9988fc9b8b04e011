#include <fmt/format.h>

#include <algorithm>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/products/plans.hpp"

namespace isokern {
namespace detail {
namespace {

// Kernels hold a position within a padded image in 32 bits.
constexpr int64_t kLongestSide = INT32_MAX;

void expect_from(int64_t least, std::string_view name, const PerAxis& given) {
  for (const int64_t value : {given.y, given.x}) {
    if (value < least || value > kLongestSide)
      throw InvalidArgument(
          fmt::format("conv2d: {} must be from {} to {}, not {}", name, least, kLongestSide, value));
  }
}

void expect_fit_options(const Conv2dOptions& options) {
  expect_from(1, "stride", options.stride);
  expect_from(0, "padding", options.padding);
  expect_from(1, "dilation", options.dilation);
  expect_from(1, "groups", options.groups);
  if (options.same && (options.stride.y != 1 || options.stride.x != 1))
    throw InvalidArgument("conv2d: the padding \"same\" needs a stride of 1");
  if (options.same && (options.padding.y != 0 || options.padding.x != 0))
    throw InvalidArgument("conv2d: give either padding or same, not both");
}

void expect_fit_shapes(const Shape& x, const Shape& w, int64_t groups) {
  const auto refusal = [&](std::string_view reason) {
    return InvalidArgument(
        fmt::format("conv2d: x has the shape {} and w {}, but {}", format_shape(x), format_shape(w), reason));
  };
  if (x.size() != 3 && x.size() != 4)
    throw refusal("x must be (images, channels, height, width), or one image");
  if (w.size() != 4) throw refusal("w must be (filters, channels / groups, height, width)");
  const int64_t channels = x.end()[-3];
  if (channels % groups != 0 || w[0] % groups != 0)
    throw refusal(fmt::format("{} groups must divide the channels and the filters", groups));
  if (w[1] != channels / groups)
    throw refusal(fmt::format("a filter must have the {} channels of a group", channels / groups));
  for (const int64_t side : {x.end()[-2], x.back(), w[2], w[3]}) {
    if (side < 1 || side > kLongestSide)
      throw refusal(fmt::format("each height and width must be from 1 to {}", kLongestSide));
  }
}

/// The outputs along one axis.
int64_t outputs_along(std::string_view side, int64_t padded, int64_t taps, const Slide& slide) {
  if (padded > kLongestSide)
    throw InvalidArgument(
        fmt::format("conv2d: the padded {} is {}, and the most is {}", side, padded, kLongestSide));
  if (slide.reach(1, taps) > padded) {
    throw InvalidArgument(fmt::format("conv2d: a filter spans a {} of {}, and a padded image has only {}",
                                      side, slide.reach(1, taps), padded));
  }
  return (padded - slide.reach(1, taps)) / slide.stride + 1;
}

/// A view of four axes, after one for the groups into which `axis` is cut.
Array by_groups(const Array& array, int axis, int64_t groups) {
  Shape shape = array.shape();
  Shape strides = array.strides();
  if (array.rank() < Product::kOwnAxes) {
    shape.insert(shape.begin(), 1);
    strides.insert(strides.begin(), 0);
  }
  shape[axis] /= groups;
  strides.insert(strides.begin(), shape[axis] * strides[axis]);
  shape.insert(shape.begin(), groups);
  return array.as_strided(std::move(shape), std::move(strides));
}

}  // namespace

Conv2dPlan::Conv2dPlan(const ArraySpec& x, const ArraySpec& w, const Conv2dOptions& options)
    : result{x.shape, product_dtype("conv2d", x.dtype, w.dtype, options.dtype)},
      slides{{{options.stride.y, options.dilation.y, options.padding.y},
              {options.stride.x, options.dilation.x, options.padding.x}}} {
  expect_fit_options(options);
  expect_fit_shapes(x.shape, w.shape, options.groups);
  result.shape.end()[-3] = w.shape[0];
  for (const int axis : {0, 1}) {
    Slide& slide = slides[axis];
    const int64_t taps = w.shape[2 + axis];
    const int64_t zeros = options.same ? slide.reach(1, taps) - 1 : 2 * slide.padding;
    slide.padding = zeros / 2;
    int64_t& side = result.shape.end()[axis - 2];
    side = outputs_along(axis == 0 ? "height" : "width", side + zeros, taps, slide);
  }
}

void Conv2dPlan::run(const Array& x, const Array& w, const Conv2dOptions& options,
                     const Array& output) const {
  const int64_t groups = options.groups;
  multiply({by_groups(w, 0, groups), by_groups(x, 1, groups), by_groups(output, 1, groups), slides},
           options.device, home_of(x, w));
}

}  // namespace detail

Array conv2d(const Array& x, const Array& w, const Conv2dOptions& options) {
  return detail::run_product<detail::Conv2dPlan>("conv2d", x, w, options);
}

}  // namespace isokern
