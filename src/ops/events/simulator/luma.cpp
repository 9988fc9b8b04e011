#include "ops/events/simulator/luma.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <vector>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

template <class Level>
std::vector<float> srgb_table() {
  constexpr int kWhite = std::numeric_limits<Level>::max();
  std::vector<float> table;
  for (int level = 0; level <= kWhite; ++level) {
    const double encoded = static_cast<double>(level) / kWhite;
    table.push_back(
        static_cast<float>(encoded <= 0.04045 ? encoded / 12.92 : std::pow((encoded + 0.055) / 1.055, 2.4)));
  }
  return table;
}

template <class T>
float linear(T value) {
  if constexpr (std::is_integral_v<T>) {
    static const std::vector<float> table = srgb_table<T>();
    return table[value];
  } else {
    return static_cast<float>(value);
  }
}

template <class T>
void convert(const Array& frame, const Array& luma) {
  const int64_t channels = frame.size() / luma.size();
  const T* pixel = frame.data<T>();
  for (float *next = luma.data<float>(), *end = next + luma.size(); next < end; ++next, pixel += channels)
    *next = channels == 1
                ? linear(*pixel)
                : 0.2126F * linear(pixel[0]) + 0.7152F * linear(pixel[1]) + 0.0722F * linear(pixel[2]);
}

}  // namespace

Array linear_luma(const Array& frame) {
  const Shape& shape = frame.shape();
  const int64_t channels = frame.rank() == 3 ? shape[2] : 1;
  if (frame.rank() < 2 || frame.rank() > 3 || frame.size() == 0 || channels == 2 || channels > 4) {
    throw InvalidArgument(fmt::format(
        "simulate: a frame must be of shape (height, width) or (height, width, 1, 3 or 4), not {}",
        format_shape(shape)));
  }
  const DType dtype = frame.dtype();
  if (!is_float(dtype) && dtype != DType::uint8 && dtype != DType::uint16) {
    throw InvalidArgument(
        fmt::format("simulate: frames must be linear floats from 0 to 1, or uint8 or uint16 sRGB, not {}",
                    dtype_name(dtype)));
  }
  if (dtype == DType::float32 && channels == 1) return frame.contiguous().reshape({shape[0], shape[1]});
  const Array host = frame.to(Device()).contiguous();
  Array luma = Array::empty({shape[0], shape[1]}, DType::float32);
  with_standard_floats([&] {
    if (dtype == DType::uint8) return convert<uint8_t>(host, luma);
    if (dtype == DType::uint16) return convert<uint16_t>(host, luma);
    visit_float(dtype, [&]<class T>(T) { convert<T>(host, luma); });
  });
  return luma;
}

}  // namespace isokern::detail
