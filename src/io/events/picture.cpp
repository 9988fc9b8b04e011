#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/events/drawing.hpp"
#include "io/halves.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"
#include "isokern/events/picture.hpp"

namespace isokern::events {
namespace {

using detail::Canvas;
using detail::Colour;
using detail::kBackground;
using detail::kText;

constexpr int64_t kMargin = 8;
constexpr int64_t kCaption = Canvas::kTextHeight + kMargin;
constexpr int64_t kLegendWidth = 240;

/// Maps values to colours. The square root lifts the many faint cells.
struct ColourScale {
  bool is_signed;
  double limit;

  double lowest() const { return is_signed ? -limit : 0; }

  Colour operator()(double value) const {
    constexpr detail::Ramp kDiverging = {
        {{20, 60, 170}, {110, 160, 225}, {255, 255, 255}, {240, 135, 100}, {180, 15, 30}}};
    const double strength =
        std::isnan(value) ? 0 : std::copysign(std::sqrt(std::min(std::abs(value) / limit, 1.0)), value);
    return is_signed ? detail::colour_along(kDiverging, (1 + strength) / 2)
                     : detail::colour_along(detail::kHeat, std::abs(strength));
  }
};

/// How many of so many magnitudes lie below the end of a scale.
int64_t below_limit(int64_t count) { return count * 99 / 100; }

/// Calls `visit` with each magnitude that counts for a scale, and tells whether a value is negative.
template <class Visit>
bool visit_magnitudes(const Array& host, const Visit& visit) {
  bool has_negatives = false;
  detail::visit_dtype(host.dtype(), [&]<class T>(T) {
    for (const T value : std::span(static_cast<const T*>(host.raw_data()), host.size())) {
      const auto number = static_cast<float>(value);
      has_negatives |= number < 0;
      if (number != 0 && std::isfinite(number)) visit(std::abs(number));
    }
  });
  return has_negatives;
}

PictureScale fit_scale(const Array& host) {
  std::vector<float> magnitudes;
  const bool has_negatives =
      visit_magnitudes(host, [&](float magnitude) { magnitudes.push_back(magnitude); });
  if (magnitudes.empty()) return {1, has_negatives};
  const auto percentile = magnitudes.begin() + below_limit(std::ssize(magnitudes));
  std::nth_element(magnitudes.begin(), percentile, magnitudes.end());
  return {*percentile, has_negatives};
}

Array real_values(std::string_view operation, const Array& representation) {
  if (const DType dtype = representation.dtype(); detail::is_complex(dtype))
    throw InvalidArgument(fmt::format("{}: the values must be real, not {}", operation, dtype_name(dtype)));
  return detail::without_halves(representation.to(Device()).contiguous());
}

/// Panels in a grid that is about as wide as it is high, with the legend below.
struct Layout {
  int64_t channels;
  int64_t height;
  int64_t width;
  /// Small sensors are enlarged.
  int64_t zoom = detail::ceil_div(320, std::max(width, height));
  int64_t columns = static_cast<int64_t>(std::ceil(std::sqrt(channels)));
  int64_t step_x = std::max<int64_t>(width * zoom, 160) + kMargin;
  int64_t step_y = height * zoom + kCaption + kMargin;
  int64_t legend_top = detail::ceil_div(channels, columns) * step_y + kMargin;

  int64_t left(int64_t channel) const { return kMargin + channel % columns * step_x; }
  int64_t top(int64_t channel) const { return kMargin + channel / columns * step_y; }
};

void draw_legend(Canvas& canvas, int64_t top, const ColourScale& scale) {
  const std::string low = fmt::format("{:.3g}", scale.lowest());
  const int64_t left = 2 * kMargin + Canvas::text_width(low);
  canvas.write(kMargin, top, low, kText);
  for (int64_t x = 0; x < kLegendWidth; ++x) {
    canvas.fill(left + x, top, 1, Canvas::kTextHeight,
                scale(std::lerp(scale.lowest(), scale.limit, static_cast<double>(x) / (kLegendWidth - 1))));
  }
  canvas.write(left + kLegendWidth + kMargin, top, fmt::format("{:.3g}", scale.limit), kText);
}

template <class T>
void draw_panels(Canvas& canvas, const Layout& layout, std::span<const T> values, const ColourScale& scale,
                 const PictureOptions& options) {
  const Colour empty = scale(0);
  auto value = values.begin();
  for (int64_t channel = 0; channel < layout.channels; ++channel) {
    const int64_t left = layout.left(channel);
    const int64_t top = layout.top(channel);
    canvas.write(left, top,
                 options.labels.empty() ? fmt::format("channel {}", channel) : options.labels[channel],
                 kText);
    for (int64_t y = 0; y < layout.height; ++y) {
      for (int64_t x = 0; x < layout.width; ++x, ++value) {
        canvas.fill(left + x * layout.zoom, top + kCaption + y * layout.zoom, layout.zoom, layout.zoom,
                    *value == 0 ? empty : scale(static_cast<double>(*value)));
      }
    }
  }
  draw_legend(canvas, layout.legend_top, scale);
}

Canvas draw_rgb(std::string_view operation, const Array& host) {
  const Shape& shape = host.shape();
  if (shape[0] != 3 || host.dtype() != DType::uint8) {
    throw InvalidArgument(fmt::format("{}: rgb needs 3 channels of uint8, not {} of {}", operation, shape[0],
                                      dtype_name(host.dtype())));
  }
  Canvas canvas(shape[2], shape[1], kBackground);
  const int64_t pixels = shape[1] * shape[2];
  const auto* red = host.data<uint8_t>();
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    canvas.fill(pixel % shape[2], pixel / shape[2], 1, 1,
                {red[pixel], red[pixels + pixel], red[2 * pixels + pixel]});
  return canvas;
}

}  // namespace

void ScaleFinder::add(const Array& representation) {
  // That leaves 11 bits of the fraction, so counts up to 4096 have a bin each.
  constexpr int kDroppedBits = 12;
  bins_.resize(size_t{1} << (31 - kDroppedBits));
  has_negatives_ |= visit_magnitudes(real_values("a picture's scale", representation), [&](float magnitude) {
    Bin& bin = bins_[std::bit_cast<uint32_t>(magnitude) >> kDroppedBits];
    bin = {bin.count + 1, std::max(bin.largest, magnitude)};
  });
}

PictureScale ScaleFinder::scale() const {
  int64_t count = 0;
  for (const Bin& bin : bins_) count += bin.count;
  int64_t to_pass = below_limit(count);
  for (const Bin& bin : bins_) {
    to_pass -= bin.count;
    if (to_pass < 0) return {bin.largest, has_negatives_};
  }
  return {};
}

void write_png(const std::filesystem::path& path, const Array& representation,
               const PictureOptions& options) {
  detail::draw_representation("write_png", representation, options).save_png(path);
}

}  // namespace isokern::events

namespace isokern::detail {

Canvas draw_representation(std::string_view operation, const Array& representation,
                           const events::PictureOptions& options) {
  const Shape& shape = representation.shape();
  if (shape.size() != 3 || representation.size() == 0) {
    throw InvalidArgument(fmt::format("{}: the shape must be (channels, height, width), not {}", operation,
                                      format_shape(shape)));
  }
  if (!options.labels.empty() && std::ssize(options.labels) != shape[0]) {
    throw InvalidArgument(
        fmt::format("{}: there are {} labels for {} channels", operation, options.labels.size(), shape[0]));
  }
  if (options.rgb) return events::draw_rgb(operation, representation.to(Device()).contiguous());
  const Array host = events::real_values(operation, representation);
  if (options.scale) checked_range(operation, "the scale's limit", options.scale->limit, 1e-45, 1e45);
  const auto [limit, has_negatives] = options.scale ? *options.scale : events::fit_scale(host);
  const events::ColourScale scale{(is_float(host.dtype()) || has_negatives) && !options.magnitudes, limit};
  const events::Layout layout{shape[0], shape[1], shape[2]};
  Canvas canvas(std::max(layout.columns * layout.step_x + events::kMargin, events::kLegendWidth + 200),
                layout.legend_top + events::kCaption, kBackground);
  visit_dtype(host.dtype(), [&]<class T>(T) {
    events::draw_panels(canvas, layout, std::span(static_cast<const T*>(host.raw_data()), host.size()), scale,
                        options);
  });
  return canvas;
}

}  // namespace isokern::detail
