#include "ops/dsp/nonfinite/marks.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "isokern/detail/memory.hpp"
#include "ops/dsp/framing.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {

Marks::Marks(const Device& device, int64_t numbers)
    : device_(device),
      mask_(std::bit_ceil<uint32_t>(std::min(numbers / GRANULE + 1, tuning::dsp::kMostMarks)) - 1),
      table_(scratch<uint32_t>(device, mask_ + 2)) {
  renew();
  if (!device.is_gpu()) clear();
}

void Marks::clear() { zero_bytes(device_, table_.get(), (mask_ + 2) * sizeof(uint32_t)); }

void Marks::renew() {
  // As floats these are NaNs that no arithmetic makes, so used memory seldom holds one.
  static std::atomic<uint32_t> count;
  mark_ = 0xFFD00000 | count.fetch_add(1, std::memory_order_relaxed) % (1 << 20);
}

}  // namespace isokern::detail
