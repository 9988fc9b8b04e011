#include "backends/cuda/spare_blocks.hpp"

#include <algorithm>
#include <utility>

#include "backends/cuda/memory.hpp"
#include "backends/tuning.hpp"

namespace isokern::detail {
namespace {

int64_t weight_of(const GpuBlock& block) {
  return std::max(block.bytes, tuning::cuda::kLeastSpareWeightBytes);
}

int64_t weight_of(const SpareBlocks::Blocks& blocks) {
  int64_t weight = 0;
  for (const auto& block : blocks) weight += weight_of(*block);
  return weight;
}

}  // namespace

std::shared_ptr<GpuBlock> SpareBlocks::take(StreamId stream, int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto found = of_streams_.find(stream);
  if (found == of_streams_.end()) return {};
  Blocks& blocks = found->second;
  const auto fitting = std::find_if(blocks.rbegin(), blocks.rend(), [&](const auto& block) {
    return block->bytes >= bytes && block->bytes <= bytes + bytes / 4;
  });
  if (fitting == blocks.rend()) return {};
  std::shared_ptr<GpuBlock> block = std::move(*fitting);
  blocks.erase(std::prev(fitting.base()));
  weight_ -= weight_of(*block);
  if (blocks.empty()) of_streams_.erase(found);
  return block;
}

SpareBlocks::Blocks SpareBlocks::keep(StreamId stream, std::shared_ptr<GpuBlock> block) {
  const std::scoped_lock lock(mutex_);
  if (!is_open_) return {std::move(block)};
  Blocks& blocks = of_streams_[stream];
  weight_ += weight_of(*block);
  blocks.push_back(std::move(block));
  Blocks oldest;
  while (weight_ > tuning::cuda::kAllSpareBytes || weight_of(blocks) > tuning::cuda::kStreamSpareBytes) {
    weight_ -= weight_of(*oldest.emplace_back(std::move(blocks.front())));
    blocks.erase(blocks.begin());
  }
  if (blocks.empty()) of_streams_.erase(stream);
  return oldest;
}

SpareBlocks::Blocks SpareBlocks::take_all(StreamId stream) {
  const std::scoped_lock lock(mutex_);
  const auto node = of_streams_.extract(stream);
  if (node.empty()) return {};
  weight_ -= weight_of(node.mapped());
  return std::move(node.mapped());
}

SpareBlocks::Blocks SpareBlocks::take_all() {
  const std::scoped_lock lock(mutex_);
  Blocks all;
  for (const auto& [stream, blocks] : of_streams_) all.insert(all.end(), blocks.begin(), blocks.end());
  of_streams_.clear();
  weight_ = 0;
  return all;
}

void SpareBlocks::set_open(bool is_open) {
  const std::scoped_lock lock(mutex_);
  is_open_ = is_open;
}

}  // namespace isokern::detail
