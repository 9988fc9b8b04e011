#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/canvas.hpp"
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

template <class T>
ColourScale fit_scale(std::span<const T> values, bool is_signed) {
  std::vector<float> magnitudes;
  for (const T value : values) {
    const float magnitude = std::abs(static_cast<float>(value));
    if (magnitude > 0 && std::isfinite(magnitude)) magnitudes.push_back(magnitude);
  }
  if (magnitudes.empty()) return {is_signed, 1};
  const auto percentile = magnitudes.begin() + std::ssize(magnitudes) * 99 / 100;
  std::nth_element(magnitudes.begin(), percentile, magnitudes.end());
  return {is_signed, *percentile};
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
void draw_panels(Canvas& canvas, const Layout& layout, std::span<const T> values,
                 const PictureOptions& options) {
  const bool has_signs = std::is_floating_point_v<T> || static_cast<double>(std::ranges::min(values)) < 0;
  const ColourScale scale = fit_scale(values, has_signs && !options.magnitudes);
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

void save_rgb(const std::filesystem::path& path, const Array& host) {
  const Shape& shape = host.shape();
  if (shape[0] != 3 || host.dtype() != DType::uint8) {
    throw InvalidArgument(fmt::format("write_png: rgb needs 3 channels of uint8, not {} of {}", shape[0],
                                      dtype_name(host.dtype())));
  }
  Canvas canvas(shape[2], shape[1], kBackground);
  const int64_t pixels = shape[1] * shape[2];
  const auto* red = host.data<uint8_t>();
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    canvas.fill(pixel % shape[2], pixel / shape[2], 1, 1,
                {red[pixel], red[pixels + pixel], red[2 * pixels + pixel]});
  canvas.save_png(path);
}

}  // namespace

void write_png(const std::filesystem::path& path, const Array& representation,
               const PictureOptions& options) {
  const Shape& shape = representation.shape();
  if (shape.size() != 3 || representation.size() == 0) {
    throw InvalidArgument(fmt::format("write_png: the shape must be (channels, height, width), not {}",
                                      detail::format_shape(shape)));
  }
  if (!options.labels.empty() && std::ssize(options.labels) != shape[0]) {
    throw InvalidArgument(
        fmt::format("write_png: there are {} labels for {} channels", options.labels.size(), shape[0]));
  }
  if (const DType dtype = representation.dtype(); detail::is_complex(dtype))
    throw InvalidArgument(fmt::format("write_png: the values must be real, not {}", dtype_name(dtype)));
  const Array given = representation.to(Device()).contiguous();
  if (options.rgb) return save_rgb(path, given);
  const Array host = detail::without_halves(given);
  const Layout layout{shape[0], shape[1], shape[2]};
  Canvas canvas(std::max(layout.columns * layout.step_x + kMargin, kLegendWidth + 200),
                layout.legend_top + kCaption, kBackground);
  detail::visit_dtype(host.dtype(), [&]<class T>(T) {
    draw_panels(canvas, layout, std::span(static_cast<const T*>(host.raw_data()), host.size()), options);
  });
  canvas.save_png(path);
}

}  // namespace isokern::events
