#include "ops/events/simulator/luma.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/detail/math/powers.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"

namespace isokern::detail {
namespace {

/// Cameras put 10, 12 or 14 bits into uint16.
constexpr int kWhiteOf14Bits = 16383;

int brightest_of(const Array& frame) {
  const Array host = frame.to(Device()).contiguous();
  const auto* values = host.data<uint16_t>();
  // An alpha channel says nothing of the colours' depth.
  const bool has_alpha = host.rank() >= 3 && host.shape().back() == 4;
  int brightest = 0;
  for (int64_t i = 0; i < host.size(); ++i)
    brightest = std::max<int>(brightest, has_alpha && i % 4 == 3 ? 0 : values[i]);
  return brightest;
}

double light_of_srgb(double encoded) {
  return encoded <= 0.04045 ? encoded / 12.92 : isokern::pow((encoded + 0.055) / 1.055, 2.4);
}

/// What lies past black or white stays as it is, to be clamped or refused as linear values are.
double light_by_gamma(double encoded, double gamma) {
  return encoded > 0 && encoded < 1 && gamma != 1 ? isokern::pow(encoded, gamma) : encoded;
}

template <class T, class Linear>
void convert(const Array& frame, const Array& luma, const Linear& linear) {
  const int64_t channels = frame.size() / luma.size();
  const T* pixel = frame.data<T>();
  for (float *next = luma.data<float>(), *end = next + luma.size(); next < end; ++next, pixel += channels)
    *next = channels == 1
                ? linear(*pixel)
                : 0.2126F * linear(pixel[0]) + 0.7152F * linear(pixel[1]) + 0.0722F * linear(pixel[2]);
}

}  // namespace

void Luma::check_depth(const Array& host) {
  if (host.dtype() != DType::uint16 || white_ || has_filled_16_bits_) return;
  const int brightest = brightest_of(host);
  has_filled_16_bits_ = brightest > kWhiteOf14Bits;
  if (brightest == 0 || has_filled_16_bits_) return;
  throw InvalidArgument(fmt::format(
      "simulate: a uint16 frame reaches only {}, so it may be dim or have fewer than 16 bits; give "
      "white= (--white), such as 4095 for 12 bits or 65535 for 16",
      brightest));
}

const std::vector<float>& Luma::table_for(DType dtype) {
  const int largest = dtype == DType::uint8 ? UINT8_MAX : UINT16_MAX;
  const double white = white_.value_or(largest);
  if (white > largest)
    throw InvalidArgument(
        fmt::format("simulate: {} frames cannot have a white of {}", dtype_name(dtype), white));
  if (std::ssize(table_) == largest + 1) return table_;
  table_.resize(largest + 1);
  for (int level = 0; level <= largest; ++level) {
    const double encoded = std::min(level / white, 1.0);
    table_[level] = static_cast<float>(gamma_ ? light_by_gamma(encoded, *gamma_) : light_of_srgb(encoded));
  }
  return table_;
}

Array Luma::of(const Array& frame) {
  const Shape& shape = frame.shape();
  const int64_t channels = frame.rank() == 3 ? shape[2] : 1;
  if (frame.rank() < 2 || frame.rank() > 3 || frame.size() == 0 || channels == 2 || channels > 4) {
    throw InvalidArgument(fmt::format(
        "simulate: a frame must be of shape (height, width) or (height, width, 1, 3 or 4), not {}",
        format_shape(shape)));
  }
  const DType dtype = frame.dtype();
  if (!is_float(dtype) && dtype != DType::uint8 && dtype != DType::uint16) {
    throw InvalidArgument(fmt::format(
        "simulate: frames must be linear floats, or uint8 or uint16 sRGB, not {}", dtype_name(dtype)));
  }
  if (is_half(dtype)) return of(narrowed(frame));
  const double white = white_.value_or(1);
  const double gamma = gamma_.value_or(1);
  if (dtype == DType::float32 && channels == 1 && white == 1 && gamma == 1)
    return frame.contiguous().reshape({shape[0], shape[1]});
  const Array host = frame.to(Device()).contiguous();
  check_depth(host);
  Array luma = Array::empty({shape[0], shape[1]}, DType::float32);
  with_standard_floats([&] {
    if (is_float(dtype)) {
      return visit_float(dtype, [&]<class T>(T) {
        if (white == 1 && gamma == 1)
          return convert<T>(host, luma, [](T value) { return static_cast<float>(value); });
        convert<T>(host, luma,
                   [=](T value) { return static_cast<float>(light_by_gamma(value / white, gamma)); });
      });
    }
    const auto linear = [table = table_for(dtype).data()](int level) { return table[level]; };
    if (dtype == DType::uint8) return convert<uint8_t>(host, luma, linear);
    convert<uint16_t>(host, luma, linear);
  });
  return luma;
}

std::optional<double> white_of_fade_in(FunctionRef<std::optional<Array>()> next) {
  for (bool is_first = true;; is_first = false) {
    const std::optional<Array> frame = next();
    if (!frame || frame->dtype() != DType::uint16) return {};
    if (brightest_of(*frame) > kWhiteOf14Bits)
      return is_first ? std::nullopt : std::optional<double>(UINT16_MAX);
  }
}

}  // namespace isokern::detail
