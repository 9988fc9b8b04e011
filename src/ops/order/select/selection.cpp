#include "ops/order/select/selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/plans.hpp"
#include "ops/order/select/kernels.hpp"
#include "ops/order/staging.hpp"
#include "ops/order/words.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail::order {
namespace {

// Counts have 32 bits.
constexpr int64_t kLargestPiece = 1 << 30;

/// Bytes in the device's memory that are zero where the mask is.
Array flags_of(const Device& device, const Array& mask) {
  if (itemsize(mask.dtype()) == 1) return mask.to(device).contiguous();
  const auto is_set = [](std::span<const Traced> given) {
    return TracedList{((given[0] | given[1]) & given[2]) != 0};
  };
  const Array here = mask.to(device);
  Array flags = Array::empty(mask.shape(), DType::uint8, device);
  run_inner(is_set, {words_of(here, 0), words_of(here, 1), key_rule(mask.dtype()).magnitude}, {flags});
  return flags;
}

}  // namespace

Selection::Selection(std::string_view operation, const Device& device, const Array& mask) : device_(device) {
  if (is_capturing(device)) {
    throw Unsupported(
        fmt::format("{}: a CUDA graph cannot hold a result whose size depends on the values; call it outside",
                    operation));
  }
  const Array flat = flattened(mask);
  const int64_t most = std::min(chunk_bytes(device, true) / int64_t{sizeof(int64_t)}, kLargestPiece);
  for (int64_t first = 0; first < flat.size(); first += most)
    count_ += pieces_.emplace_back(mark(flat.slice(first, std::min(first + most, flat.size())), first)).count;
}

Selection::Piece Selection::mark(const Array& mask, int64_t first) const {
  const auto kernels = kernels_for<SelectKernels>(device_);
  const int64_t tiles = ceil_div(mask.size(), kernels.tile);
  const Array bits = Array::empty({tiles * kernels.tile / 32}, DType::uint32, device_);
  const Array counts = Array::empty({tiles}, DType::uint32, device_);
  kernels.mark(device_, static_cast<const uint8_t*>(flags_of(device_, mask).raw_data()),
               {mask.size(), bits.data<uint32_t>(), counts.data<uint32_t>()});
  const ScanOptions options{.dtype = DType::uint32, .device = device_};
  if (tiles > 1) ScanPlan(spec_of(counts), options).run(counts, options, counts);
  return {first, mask.size(), counts.slice(tiles - 1, tiles).item<uint32_t>(), bits, counts};
}

void Selection::take(const Array& elements, const Array& chosen) const {
  if (!is_complex(elements.dtype())) return gather(elements, chosen);
  for (const int part : {0, 1}) gather(words_of(elements, part), words_of(chosen, part));
}

Array Selection::indices() const {
  Array result = Array::empty({count_}, DType::int64, device_);
  write_indices(result);
  return result;
}

void Selection::gather(const std::optional<Array>& elements, const Array& chosen) const {
  int64_t done = 0;
  for (const Piece& piece : pieces_) {
    fill_on(device_, chosen.slice(done, done + piece.count), [&](const Array& part) {
      const Array source =
          elements ? elements->slice(piece.first, piece.first + piece.size).to(device_).contiguous()
                   : Array();
      kernels_for<SelectKernels>(device_).gather(
          device_, {piece.size, piece.bits.data<uint32_t>(), piece.counts.data<uint32_t>()},
          elements ? source.raw_data() : nullptr, itemsize(part.dtype()), piece.first, part.raw_data());
    });
    done += piece.count;
  }
}

}  // namespace isokern::detail::order
