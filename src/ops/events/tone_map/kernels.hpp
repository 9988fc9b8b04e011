#pragma once

#include <cstdint>

#include "isokern/detail/portability.hpp"
#include "isokern/device.hpp"
#include "ops/events/tone_map/tone_map.hpp"

// A device makes a histogram of the counts, each count that occurs is given its byte, and the device
// looks those up. Few counts can be large, so these are listed, and replaced by kSmallCounts + their place.
namespace isokern::detail {

inline constexpr uint32_t kSmallCounts = 256;

struct LargeCount {
  uint64_t count;
  uint64_t item;
};

/// All of it is in the device's memory.
struct CountHistogram {
  uint64_t* counts;
  int64_t items;
  int64_t item_cells;
  /// Zeros at first: kSmallCounts for each item, of which that of 0 is not used, and then the list's length.
  uint32_t* frequencies;
  LargeCount* list;
};

struct Lookup {
  const uint64_t* codes;
  int64_t items;
  int64_t pixels;
  int counted_channels;
  bool is_mask;
  /// kSmallCounts bytes for each item, and then those of the list.
  const uint8_t* table;
  uint8_t* output;

  ISOKERN_INLINE int channels() const { return is_mask ? 3 : counted_channels; }

  ISOKERN_INLINE void operator()(int64_t item, int64_t pixel) const {
    const uint8_t* own = table + item * kSmallCounts;
    const auto byte_of = [&](uint64_t code) {
      return code < kSmallCounts ? own[code] : table[(items - 1) * kSmallCounts + code];
    };
    const uint64_t* first = codes + item * counted_channels * pixels + pixel;
    const uint64_t on = first[0];
    const uint64_t off = first[(counted_channels - 1) * pixels];
    uint8_t* bytes = output + item * channels() * pixels + pixel;
    const uint8_t nothing = own[0];
    bytes[0] = byte_of(on);
    bytes[(channels() - 1) * pixels] = byte_of(off);
    if (is_mask) bytes[pixels] = (on | off) != 0 ? 255 - nothing : nothing;
  }
};

struct ToneMapKernels {
  void (*fill_histogram)(const Device& device, const CountHistogram& histogram);
  void (*look_up)(const Device& device, const Lookup& lookup);
  /// Makes the Lookup's table for counts up to `largest`. If null the host does, since that takes float64.
  void (*fill_table)(const Device& device, const ToneMap& tone_map, const CountHistogram& histogram,
                     int64_t largest, uint8_t* table) = nullptr;

  static ToneMapKernels cpu();
  static ToneMapKernels cuda();
  static ToneMapKernels jit();
};

}  // namespace isokern::detail
