#include "ops/dsp/fft/schedule.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "ops/dsp/fft/factors.hpp"

namespace isokern::detail {
namespace {

/// The turns that shared memory takes to serve threads that run across `parts`, and then along them.
int64_t bank_turns(int64_t parts, int64_t pitch, int64_t banks) {
  int64_t turns = 0;
  for (int64_t first = 0; first < parts * banks; first += banks) {
    std::array<int64_t, kBankBytes> users{};
    for (int64_t thread = first; thread < first + banks; ++thread)
      ++users.at((thread % parts * pitch + thread / parts) % banks);
    turns += *std::ranges::max_element(users);
  }
  return turns;
}

int64_t part_pitch(int64_t parts, int64_t length, int64_t banks) {
  int64_t best = length;
  for (int64_t padding = 1; length > 1 && padding < std::min(banks, length / 16 + 2); ++padding) {
    if (bank_turns(parts, length + padding, banks) < bank_turns(parts, best, banks)) best = length + padding;
  }
  return best;
}

}  // namespace

dialect::Stage shape_in_tile(std::span<const int> radices, int64_t point_bytes) {
  const int64_t banks = kBankBytes / point_bytes;
  dialect::Stage shape{};
  shape.length = product_of(radices);
  shape.passes = radices.size();
  shape.parts = radices.front();
  shape.part_length = shape.length / shape.parts;
  shape.part_reciprocal = dialect::reciprocal_of(shape.part_length);
  shape.part_pitch = part_pitch(shape.parts, shape.part_length, banks);
  // Where the parts fill the banks, a line's first pass takes up in the bank after the one before's.
  const int64_t room = int64_t{shape.parts} * shape.part_pitch;
  shape.footprint = shape.parts % banks == 0 ? room + shape.part_length % banks : room | 1;
  return shape;
}

std::vector<dialect::Pass> passes_of(std::span<const int> radices, const dialect::Stage& shape) {
  std::vector<dialect::Pass> passes;
  uint32_t left = shape.length;
  uint32_t table = shape.twiddles;
  for (const uint32_t radix : radices) {
    left /= radix;
    const uint32_t parts = passes.empty() ? 1 : shape.parts;
    passes.push_back({.radix = radix,
                      .count = shape.length / radix,
                      .count_reciprocal = dialect::reciprocal_of(shape.length / radix),
                      .stride = passes.empty() ? shape.part_pitch : left,
                      .table = table,
                      .row = left * shape.rest,
                      .left = left,
                      .left_reciprocal = dialect::reciprocal_of(left),
                      .parts = parts,
                      .parts_reciprocal = dialect::reciprocal_of(parts)});
    table += (radix - 1) * passes.back().row;
  }
  return passes;
}

std::vector<uint32_t> schedule_of(std::span<const dialect::Pass> passes, const dialect::Stage& shape) {
  std::vector<uint32_t> schedule = {0};
  for (const dialect::Pass& pass : passes) {
    const size_t block = schedule.size();
    for (size_t i = 0; i < block * (pass.radix - 1); ++i) schedule.push_back(schedule[i] + pass.stride);
  }
  schedule.resize(shape.length + ROUND + passes.size_bytes() / sizeof(uint32_t));
  std::memcpy(&schedule[shape.length + ROUND], passes.data(), passes.size_bytes());
  return schedule;
}

}  // namespace isokern::detail
