#pragma once

#include <string>

#include "ops/dsp/fft/ptx/variant.hpp"

// What in_shared.cl does, as PTX for one variant of a stage. It has no loops, and nearly all its places are
// constants. It takes the same StageLaunch, and gives the same bits.
namespace isokern::detail::fft_ptx {

struct Source {
  std::string ptx;
  int threads;
  int shared_bytes;
};

Source write_kernel(const Variant& variant);

}  // namespace isokern::detail::fft_ptx
