#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/parts.hpp"
#include "core/text.hpp"
#include "io/canvas.hpp"
#include "isokern/detail/math/logarithm.hpp"
#include "isokern/detail/math/powers.hpp"
#include "isokern/dsp/picture.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kWidth = 1024;
constexpr int64_t kHeight = 513;
constexpr int64_t kLeft = 120;
constexpr int64_t kTop = 64;
constexpr int64_t kRight = 130;
constexpr int64_t kBottom = 70;
constexpr int64_t kGap = 8;
constexpr int64_t kLine = Canvas::kTextHeight;

/// Round values between two ends, with their labels.
struct Ticks {
  Ticks(double first, double last, int most) {
    const double rough = (last - first) / most;
    const double decade = isokern::pow(10, std::floor(isokern::log10(rough)));
    const double step =
        decade * (rough > 5 * decade ? 10 : (rough > 2 * decade ? 5 : (rough > decade ? 2 : 1)));
    if (!std::isnormal(step)) return;
    const int decimals = std::clamp(static_cast<int>(-std::floor(isokern::log10(step) + 1e-9)), 0, 9);
    for (int k = 0; k <= most; ++k) {
      const double value = (std::ceil(first / step) + k) * step;
      if (value <= last)
        marks.emplace_back((value - first) / (last - first), fmt::format("{:.{}f}", value, decimals));
    }
  }

  std::vector<std::pair<double, std::string>> marks;
};

int64_t pixel_at(double fraction, int64_t pixels) {
  return std::lround(fraction * static_cast<double>(pixels - 1));
}

void draw_time_axis(Canvas& canvas, double start, double end, bool in_seconds) {
  const bool is_brief = in_seconds && end < 1;
  const double unit = is_brief ? 1e-3 : 1;
  for (const auto& [fraction, label] : Ticks(start / unit, end / unit, 9).marks) {
    const int64_t x = kLeft + pixel_at(fraction, kWidth);
    canvas.fill(x, kTop + kHeight, 1, kGap, kText);
    canvas.write(x - Canvas::text_width(label) / 2, kTop + kHeight + kGap + 4, label, kText);
  }
  const std::string name = !in_seconds ? "time (samples)" : (is_brief ? "time (ms)" : "time (s)");
  canvas.write(kLeft + (kWidth - Canvas::text_width(name)) / 2, kTop + kHeight + kBottom - kLine - kGap, name,
               kText);
}

void draw_frequency_axis(Canvas& canvas, double lowest, double highest, bool in_hertz) {
  const double size = std::max(std::abs(lowest), std::abs(highest));
  const auto [unit, name] = !in_hertz     ? std::pair(1.0, "cycles a sample")
                            : size >= 2e6 ? std::pair(1e6, "MHz")
                            : size >= 2e3 ? std::pair(1e3, "kHz")
                                          : std::pair(1.0, "Hz");
  for (const auto& [fraction, label] : Ticks(lowest / unit, highest / unit, 10).marks) {
    const int64_t y = kTop + kHeight - 1 - pixel_at(fraction, kHeight);
    canvas.fill(kLeft - kGap, y, kGap, 1, kText);
    canvas.write(kLeft - 2 * kGap - Canvas::text_width(label), y - kLine / 2, label, kText);
  }
  canvas.write(kGap, kTop - kLine - kGap - 4, fmt::format("frequency ({})", name), kText);
}

void draw_legend(Canvas& canvas, double lowest_db, double highest_db) {
  constexpr int64_t kBar = kLeft + kWidth + 2 * kGap;
  for (int64_t y = 0; y < kHeight; ++y)
    canvas.fill(kBar, kTop + y, 2 * kGap, 1, colour_along(kHeat, 1 - static_cast<double>(y) / (kHeight - 1)));
  for (const auto& [fraction, label] : Ticks(lowest_db, highest_db, 9).marks) {
    const int64_t y = kTop + kHeight - 1 - pixel_at(fraction, kHeight);
    canvas.fill(kBar + 2 * kGap, y, kGap, 1, kText);
    canvas.write(kBar + 4 * kGap, y - kLine / 2, label, kText);
  }
  canvas.write(kBar, kTop - kLine - kGap - 4, "dB", kText);
}

}  // namespace

}  // namespace isokern::detail

namespace isokern::dsp {

SpectrogramPicture::SpectrogramPicture(const StreamedSpectrogram& spectrogram)
    : signal_(spectrogram.signal()),
      nfft_(spectrogram.nfft()),
      bins_(spectrogram.bins()),
      hop_(spectrogram.hop()),
      frames_(spectrogram.segments()),
      columns_(std::min(frames_, detail::kWidth)),
      rows_(std::min(bins_, detail::kHeight)),
      powers_(columns_ * rows_) {}

void SpectrogramPicture::add(const Array& chunk) {
  using namespace detail;
  if (!is_complex(chunk.dtype()) || chunk.rank() != 3 || chunk.shape()[0] != bins_ ||
      chunk.shape()[2] > frames_ - added_) {
    throw InvalidArgument(
        fmt::format("SpectrogramPicture: the spectra must be complex, of shape ({}, channels, at most {}), "
                    "not {} of shape {}",
                    bins_, frames_ - added_, dtype_name(chunk.dtype()), format_shape(chunk.shape())));
  }
  const Array spectra = chunk.moveaxis(0, 2).to(Device()).contiguous();
  const int64_t count = spectra.shape()[1];
  // The negative frequencies of a complex signal go below the others.
  const int64_t shift = is_complex(signal_.dtype) ? nfft_ / 2 : 0;
  std::vector<int64_t> row_of(bins_);
  for (int64_t bin = 0; bin < bins_; ++bin) row_of[bin] = (bin + shift) % bins_ * rows_ / bins_;
  visit_parts(spectra, [&](auto parts) {
    for (int64_t line = 0; line < spectra.shape()[0] * count; ++line) {
      double* column = &powers_[(added_ + line % count) * columns_ / frames_ * rows_];
      for (int64_t bin = 0; bin < bins_; ++bin) {
        const double x = parts[2 * (line * bins_ + bin)];
        const double y = parts[2 * (line * bins_ + bin) + 1];
        if (std::isfinite(x * x + y * y)) column[row_of[bin]] = std::max(column[row_of[bin]], x * x + y * y);
      }
    }
  });
  added_ += count;
}

void SpectrogramPicture::save_png(const std::filesystem::path& path, const std::string& title,
                                  double range_db) const {
  using namespace detail;
  checked_range("save_png", "range_db", range_db, 1.0, 300.0);
  const double peak = std::ranges::max(powers_);
  const double lowest_db = (peak > 0 ? 10 * isokern::log10(peak) : 0) - range_db;
  Canvas canvas(kLeft + kWidth + kRight, kTop + kHeight + kBottom, kBackground);
  for (int64_t x = 0; x < kWidth; ++x) {
    for (int64_t y = 0; y < kHeight; ++y) {
      const double power = powers_[x * columns_ / kWidth * rows_ + y * rows_ / kHeight];
      const double level = std::clamp((10 * isokern::log10(power) - lowest_db) / range_db, 0.0, 1.0);
      canvas.fill(kLeft + x, kTop + kHeight - 1 - y, 1, 1, colour_along(kHeat, level));
    }
  }
  canvas.write(kLeft + std::max<int64_t>(kWidth - Canvas::text_width(title), 0) / 2, kGap, title, kText);
  const double rate = signal_.rate.value_or(1);
  const double spacing = rate / static_cast<double>(nfft_);
  const bool is_iq = is_complex(signal_.dtype);
  const int64_t negative = is_iq ? nfft_ / 2 : 0;
  // A bin's pixels, and a frame's, lie on both sides of it.
  const double lowest = (is_iq && signal_.rate ? signal_.frequency.value_or(0) : 0) -
                        (static_cast<double>(negative) + 0.5) * spacing;
  draw_frequency_axis(canvas, lowest, lowest + static_cast<double>(bins_) * spacing,
                      signal_.rate.has_value());
  const double step = static_cast<double>(hop_) / rate;
  draw_time_axis(canvas, -step / 2, (static_cast<double>(frames_) - 0.5) * step, signal_.rate.has_value());
  draw_legend(canvas, lowest_db, lowest_db + range_db);
  canvas.save_png(path);
}

}  // namespace isokern::dsp
