#include "isokern/dsp/levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/parts.hpp"
#include "isokern/error.hpp"

namespace isokern::dsp {
namespace {

void expect_packed_on_host(std::string_view operation, const Array& samples) {
  if (samples.device().is_gpu() || !samples.is_contiguous())
    throw InvalidArgument(fmt::format("{}: the samples must be a contiguous host array", operation));
}

}  // namespace

double peak(const Array& samples) {
  expect_packed_on_host("peak", samples);
  double greatest = 0;
  detail::visit_parts(samples, [&](auto parts) {
    for (const double part : parts) greatest = std::max(greatest, std::abs(part));
  });
  return greatest;
}

void amplify(const Array& samples, double gain) {
  expect_packed_on_host("amplify", samples);
  detail::visit_parts(samples, [&]<class T>(std::span<T> parts) {
    for (T& part : parts) part = static_cast<T>(part * gain);
  });
}

}  // namespace isokern::dsp
