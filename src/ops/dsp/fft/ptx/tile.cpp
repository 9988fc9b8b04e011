#include "ops/dsp/fft/ptx/tile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <tuple>

#include "ops/dsp/fft/factors.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail::fft_ptx {
namespace {

constexpr int64_t kMostThreads = 1024;
// Of a multiprocessor.
constexpr int64_t kRegisters = 1 << 16;
constexpr int64_t kMostGroups = 16;
constexpr int64_t kSchedulers = 4;

std::vector<int> stage_radices(const Variant& variant) {
  std::vector<int> radices;
  int64_t before = 1;
  for (const int radix : radices_of(int64_t{variant.stride} * variant.length * variant.rest)) {
    if (before >= variant.stride && before < int64_t{variant.stride} * variant.length)
      radices.push_back(radix);
    before *= radix;
  }
  return radices;
}

/// The fewest steps of up to `most_points`, and of those the most even.
std::vector<Step> steps_of(std::span<const int> radices, int64_t most_points) {
  const auto cost = [](const std::vector<Step>& steps) {
    int64_t squares = 0;
    for (const Step& step : steps) squares += step.points * step.points;
    return std::pair(steps.size(), squares);
  };
  const int64_t length = product_of(radices);
  std::vector<Step> best;
  for (size_t count = 1; count <= radices.size(); ++count) {
    const std::span<const int> first = radices.first(count);
    const int64_t points = product_of(first);
    if (count > 1 && points > most_points) break;
    std::vector<Step> steps = steps_of(radices.subspan(count), most_points);
    steps.insert(steps.begin(), Step{{first.begin(), first.end()}, points, length / points, {}});
    if (best.empty() || cost(steps) < cost(best)) best = std::move(steps);
  }
  return best;
}

/// A larger step saves a trip through the tile but takes registers, which pays most where two transforms
/// share one trip through memory.
int64_t most_step_points(const Variant& variant) {
  const bool is_narrow = variant.dtype == DType::complex64;
  if (variant.is_small) return kThreadPoints;
  if (variant.is_fused && variant.length <= (is_narrow ? 64 : 40)) return variant.length;
  return variant.is_fused && is_narrow ? 32 : 21;
}

}  // namespace

Tile::Tile(const Variant& variant)
    : variant_(variant), steps_(steps_of(stage_radices(variant), most_step_points(variant))) {
  held_points_ = kThreadPoints;
  for (Step& step : steps_) {
    step.walk.count = variant.length / step.points;
    held_points_ = std::max(held_points_, step.points);
  }
  choose_edges();
  choose_padding();
  choose_threads();
}

void Tile::choose_edges() {
  const auto is_direct = [&](const Side& side, const Step& step, int64_t shortest) {
    return side.is_across || variant_.is_small || step.walk.count * itemsize(variant_.dtype) >= shortest;
  };
  const Side& output = variant_.output;
  if (!is_direct(variant_.input, steps_.front(), tuning::fft::kDirectReadBytes))
    loads_ = {std::min(variant_.length, variant_.input.end), false};
  // One step cannot run along its lines when it reads and across them when it writes.
  const bool is_torn =
      steps_.size() == 1 && !loads_ && !variant_.is_small && variant_.input.is_across != output.is_across;
  const bool joins_bins = output.has_mirrors() || variant_.branch > 0;
  if (!joins_bins && !is_torn && is_direct(output, steps_.back(), tuning::fft::kDirectWriteBytes)) return;
  // A bin is written with its mirror.
  const int64_t last = output.has_mirrors() ? output.real_length / 4 : output.end - 1;
  stores_ = {std::min<int64_t>(last / variant_.stride + 1, variant_.length), output.is_across,
             std::max(variant_.branch, 1U)};
}

int64_t Tile::groups_by_registers(int64_t threads) const {
  const Step& first = steps_.front();
  // A first step holds all its points at once to detrend them, and so does that of a second transform.
  const bool holds_all = turns_in_tile() || variant_.detrend != dsp::Detrend::none;
  const int64_t at_once = holds_all ? ceil_div(items(first.walk), threads) * first.points : 0;
  // As many again as a butterfly of 16 has are for twiddles and places.
  const int64_t words = (std::max(held_points_, at_once) + kThreadPoints) * itemsize(variant_.dtype) / 4;
  const int64_t warps = kRegisters / kSchedulers / (ceil_div(words, 8) * 8 * kWarp) * kSchedulers;
  return warps * kWarp / threads;
}

int64_t Tile::groups_with(int64_t threads) const {
  return std::min({groups_by_registers(threads), variant_.most_bytes / bytes(), kMostGroups});
}

void Tile::choose_threads() {
  int64_t wanted =
      int64_t{variant_.group_lines} * variant_.length / (steps_.size() == 1 ? held_points_ : kThreadPoints);
  if (variant_.is_small) {
    wanted = stores_ ? items(*stores_) / 2 : 0;
    for (const Step& step : steps_) wanted = std::max(wanted, items(step.walk));
  }
  wanted = std::clamp(ceil_div(wanted, kWarp) * kWarp, kWarp, kMostThreads);
  const auto cost = [&](int64_t threads) {
    const auto distance = static_cast<double>(std::abs(threads - wanted)) / static_cast<double>(wanted);
    const auto groups = static_cast<double>(groups_with(threads));
    if (groups == 0) return HUGE_VAL;
    if (variant_.is_small) return distance;
    // A step takes as long as if its last round were full, and one group's work hides another's wait.
    int64_t slots = 0;
    for (const Step& step : steps_) slots += ceil_div(items(step.walk), threads) * threads * step.points;
    return static_cast<double>(slots) * (1 + distance / 3) *
           (variant_.is_sparse ? 1 : 1 + 0.4 / (groups * groups));
  };
  threads_ = static_cast<int>(wanted);
  for (int threads = kWarp; threads <= kMostThreads; threads += kWarp) {
    if (3 * threads > wanted && cost(threads) < cost(threads_)) threads_ = threads;
  }
}

void Tile::pad(int64_t part_padding, int64_t line_padding, bool across) {
  part_pitch_ = steps_.front().left + part_padding;
  line_pitch_ = steps_.front().points * part_pitch_ + line_padding;
  for (Step& step : steps_) step.walk.across = across;
  if (!stores_) steps_.back().walk.across = variant_.output.is_across;
  if (!loads_) steps_.front().walk.across = variant_.input.is_across;
}

void Tile::choose_padding() {
  const int64_t banks = kBankBytes / itemsize(variant_.dtype);
  const int64_t unpadded = int64_t{variant_.group_lines} * variant_.length * itemsize(variant_.dtype);
  const bool has_lines = variant_.group_lines > 1;
  std::tuple<int64_t, int64_t, bool> best{};
  double least = HUGE_VAL;
  for (int64_t part = 0; part < (steps_.size() > 1 ? banks : 1); ++part) {
    for (int64_t line = 0; line < (has_lines ? banks : 1); ++line) {
      for (int across = 0; across <= (has_lines ? 1 : 0); ++across) {
        pad(part, line, across != 0);
        if (bytes() > variant_.most_bytes) continue;
        const double cost = bank_conflicts() + static_cast<double>(bytes()) / static_cast<double>(unpadded);
        if (cost >= least) continue;
        least = cost;
        best = {part, line, across != 0};
      }
    }
  }
  std::apply([&](auto... choice) { pad(choice...); }, best);
}

/// The turns that shared memory takes for an access, on average.
double Tile::bank_conflicts() const {
  constexpr int64_t kSampledThreads = 4 * kWarp;
  const int64_t banks = kBankBytes / itemsize(variant_.dtype);
  int64_t turns = 0;
  int64_t accesses = 0;
  const auto count = [&](const Walk& walk, int64_t times, const auto& place_of) {
    for (int64_t first = 0; first < kSampledThreads; first += banks, accesses += times) {
      std::array<int64_t, kBankBytes / 8> users{};
      for (int64_t item = first; item < std::min(first + banks, items(walk)); ++item)
        ++users.at(place_of(spot_of(walk, item)).constant % banks);
      turns += times * std::ranges::max(users);
    }
  };
  if (loads_) count(*loads_, 1, [&](const Spot& spot) { return input_place(spot); });
  for (const Step& step : steps_) {
    const bool reads = loads_ || &step != &steps_.front();
    const bool writes = stores_ || &step != &steps_.back();
    count(step.walk, reads && writes ? 2 : 1, [&](const Spot& spot) { return place(step, spot, 0); });
  }
  if (stores_) count(*stores_, 1, [&](const Spot& spot) { return bin_place(spot); });
  return static_cast<double>(turns) / static_cast<double>(accesses);
}

int Tile::resident_groups() const {
  return variant_.is_small || variant_.is_sparse
             ? 1
             : static_cast<int>(std::max<int64_t>(groups_with(threads_), 1));
}

int64_t Tile::bytes() const { return variant_.group_lines * line_pitch_ * itemsize(variant_.dtype); }

Spot Tile::spot_of(const Walk& walk, const Index& item) const {
  const int64_t lines = variant_.group_lines / walk.lines;
  if (walk.count == 1) return {item * walk.lines, 0};
  if (lines == 1) return {0, item};
  if (walk.across) return {item % lines * walk.lines, item / lines};
  return {item / walk.count * walk.lines, item % walk.count};
}

int64_t Tile::stride_of(const Step& step) const { return &step == &steps_.front() ? part_pitch_ : step.left; }

Index Tile::input_place(const Spot& spot) const {
  const int64_t part_length = steps_.front().left;
  return spot.line * line_pitch_ + spot.index + spot.index / part_length * (part_pitch_ - part_length);
}

Index Tile::bin_place(const Spot& spot) const {
  Index place = spot.line * line_pitch_;
  Index digits = spot.index;
  for (const Step& step : steps_) {
    place = place + (&step == &steps_.back() ? digits : digits % step.points) * stride_of(step);
    digits = digits / step.points;
  }
  return place;
}

// The last step takes its butterflies in the order of their bins. Those between take them across the parts
// first, since neighbours then share their twiddles.
Index Tile::place(const Step& step, const Spot& spot, int64_t point) const {
  const Index further = point * stride_of(step);
  if (&step == &steps_.front()) return spot.line * line_pitch_ + spot.index + further;
  if (&step == &steps_.back()) return bin_place(spot) + further;
  const int64_t parts = steps_.front().points;
  return spot.line * line_pitch_ + spot.index % parts * part_pitch_ +
         spot.index / parts / step.left * (step.left * step.points) + in_block(step, spot) + further;
}

Index Tile::in_block(const Step& step, const Spot& spot) const {
  return &step == &steps_.front() ? spot.index : spot.index / steps_.front().points % step.left;
}

}  // namespace isokern::detail::fft_ptx
