#include "ops/dsp/fft/ptx/trends.hpp"

#include <algorithm>
#include <bit>

#include "ops/dsp/fft/ptx/arithmetic.hpp"
#include "ops/dsp/segment_formulas.hpp"

namespace isokern::detail::fft_ptx {
namespace {

constexpr Buffer kTerms{Space::shared};
/// Each thread adds so few for itself, which spares a barrier.
constexpr int64_t kLastTerms = kThreadPoints / 2;

}  // namespace

Trends::Trends(Tracer& tracer, const Variant& variant, int threads)
    : tracer_(tracer),
      variant_(variant),
      threads_(threads),
      point_samples_(variant.output.has_mirrors() ? 2 : 1),
      length_(variant.output.has_mirrors() ? variant.input.window_length : variant.input.end) {
  for (int64_t count = variant.input.end; variant.detrend != dsp::Detrend::none;) {
    const int64_t start = levels_.empty() ? 0 : place(levels_.back(), variant.group_lines, 0).constant;
    levels_.push_back({start, count, std::min<int64_t>(std::bit_ceil<uint64_t>(count), kThreadPoints)});
    if (count <= kLastTerms) break;
    count = ceil_div(count, kThreadPoints);
  }
}

int64_t Trends::bytes() const {
  if (levels_.empty()) return 0;
  return place(levels_.back(), variant_.group_lines, 0).constant * itemsize(tracer_.real());
}

// A gap after each so many terms puts the blocks of a warp's threads into different banks.
Index Trends::place(const Level& level, const Index& line, const Index& term) {
  const Index packed = line * (ceil_div(level.count, level.block) * level.block) + term;
  return packed + packed / kWarp + level.start;
}

Real Trends::block_total(const Level& level, const Index& line, const Index& block, const Guard& is_due) {
  const Index first = place(level, line, block * level.block);
  std::vector<Real> terms;
  terms.reserve(level.block);
  for (int64_t k = 0; k < level.block; ++k)
    terms.push_back(tracer_.load_real(kTerms, first + k, is_due & (block * level.block + k < level.count)));
  return total_of(terms);
}

void Trends::add_level(const Level& from, const Level& to) {
  const int64_t items = variant_.group_lines * to.count;
  for (int64_t first = 0; first < items; first += threads_) {
    const Index item = tracer_.thread() + first;
    tracer_.when(item < items, [&] {
      const Index line = item / to.count;
      const Index block = item % to.count;
      tracer_.store(kTerms, place(to, line, block), block_total(from, line, block, {}), {});
    });
  }
}

Trends::Numbers Trends::sums(std::span<const HeldPoints> held, std::span<const Sample> samples,
                             const Numbers& terms) {
  for (size_t k = 0; k < samples.size(); k += point_samples_) {
    const Sample& sample = samples[k];
    const HeldPoints& holder = held[sample.holder];
    const Real second = point_samples_ == 2 ? select(Real{}, terms[k + 1], samples[k + 1].exists) : Real{};
    tracer_.store(kTerms, place(levels_.front(), holder.spot.line, sample.point), terms[k] + second,
                  holder.is_due & sample.exists);
  }
  tracer_.sync_group();
  for (size_t k = 1; k < levels_.size(); ++k) {
    add_level(levels_[k - 1], levels_[k]);
    tracer_.sync_group();
  }
  std::vector<Real> totals;
  for (const HeldPoints& holder : held)
    totals.push_back(block_total(levels_.back(), holder.spot.line, 0, holder.is_due));
  // Otherwise the next sum starts on another level.
  if (levels_.size() == 1) tracer_.sync_group();
  Numbers spread(samples.size());
  for (size_t k = 0; k < samples.size(); ++k) spread[k] = totals[samples[k].holder];
  return spread;
}

void Trends::take_out_of(std::span<const HeldPoints> held, std::span<const Sample> samples) {
  const auto sum = [&](const Numbers& terms) { return sums(held, samples, terms); };
  Numbers values(samples.size());
  for (size_t k = 0; k < samples.size(); ++k) values[k] = *samples[k].value;
  values = less_mean(values, literal(static_cast<double>(length_)), sum);
  if (variant_.detrend == dsp::Detrend::linear) {
    Numbers times(samples.size());
    for (size_t k = 0; k < samples.size(); ++k)
      times[k] = tracer_.real_of(samples[k].time * 2 + (1 - length_));
    values = less_slope(values, times, literal(sum_of_squared_times(length_)), sum);
  }
  for (size_t k = 0; k < samples.size(); ++k)
    *samples[k].value = select(Real{}, values[k], samples[k].exists);
}

void Trends::take_out(std::span<const HeldPoints> held, int64_t apart) {
  for (int64_t first = 0; first < variant_.input.parts(); first += point_samples_) {
    std::vector<Sample> samples;
    for (size_t holder = 0; holder < held.size(); ++holder) {
      Index point = held[holder].spot.index;
      for (Complex& value : held[holder].points) {
        for (int64_t k = 0; k < point_samples_; ++k) {
          samples.push_back({first + k == 0 ? &value.x : &value.y, holder, point, point * point_samples_ + k,
                             point < ceil_div(length_ - k, point_samples_)});
        }
        point = point + apart;
      }
    }
    take_out_of(held, samples);
  }
  if (levels_.size() > 1) tracer_.sync_group();
}

}  // namespace isokern::detail::fft_ptx
