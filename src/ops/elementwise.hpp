#pragma once

#include "isokern/array.hpp"
#include "isokern/parallel_for.hpp"

// For files named portable.cpp, which are compiled as CUDA in a build that has it, so that one loop
// body serves the CPU and the GPU.
namespace isokern::detail {

/// Where a light loop over an array runs: its GPU, or CPU threads if it is large enough to pay for them.
inline Device loop_device(const Array& array) {
  static const Device serial("serial");
  const bool threaded = array.size() >= (1 << 17) && last_device() != serial;
  return array.device().is_gpu() || threaded ? array.device() : serial;
}

template <class To, class From, class Rule>
struct MapElement {
  To* to;
  const From* from;
  Rule rule;

  ISOKERN_FUNCTION void operator()(int64_t i) const { to[i] = static_cast<To>(rule(from[i])); }
};

/// `to[i] = rule(from[i])`, for contiguous arrays on one device.
template <class To, class From, class Rule>
void map_elements(const Array& to, const Array& from, const Rule& rule) {
  parallel_for(Range(loop_device(from), from.size()),
               MapElement<To, From, Rule>{static_cast<To*>(to.raw_data()),
                                          static_cast<const From*>(from.raw_data()), rule});
}

}  // namespace isokern::detail
