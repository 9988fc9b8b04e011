#pragma once

#include <cstdint>
#include <memory>

#include "isokern/device.hpp"
#include "ops/dsp/frames.hpp"

namespace isokern::detail {

/// The table of a Marking. A mark only says where to look, so one that is there by chance costs nothing but
/// time. That lets a long signal wrap around the table, and spares a GPU the launch that would clear it.
class Marks {
 public:
  /// For about this many real numbers.
  Marks(const Device& device, int64_t numbers);

  void clear();
  /// Takes another mark, so that the earlier ones do not count.
  void renew();

  /// For rows that are `pitch` real numbers apart. With 0, all rows share their entries.
  Marking marking(int64_t pitch) const { return {table_.get(), mark_, mask_, pitch}; }

 private:
  Device device_;
  uint32_t mask_;
  std::shared_ptr<uint32_t> table_;
  uint32_t mark_ = 0;
};

}  // namespace isokern::detail
