#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/dtypes.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/scatter/cell_sums.hpp"
#include "ops/scatter/plans.hpp"

namespace isokern {
namespace {

using detail::CellSums;

// Users store these words. "IKSCA" and "IKHIS", then the version of their layout. The result's shape and the
// planes follow a scatter's header. A histogram has the number of its edges, their bits, and a scatter's
// state.
constexpr int64_t kScatterTag = 0x494B'5343'4100'0001;
constexpr int64_t kHistogramTag = 0x494B'4849'5300'0001;
enum ScatterWord : uint8_t { kTag, kDtype, kCount, kLowest, kDigits, kHasSpecials, kRank, kShape };

// No sum of 2^63 float64 reaches such an exponent.
constexpr int64_t kFarthestPlace = 1200;

std::vector<int64_t> words_in(const Array& state, int64_t tag) {
  if (state.dtype() != DType::int64 || state.rank() != 1 || state.size() <= kShape) return {};
  std::vector<int64_t> words = state.to_vector<int64_t>();
  return words[kTag] == tag ? words : std::vector<int64_t>();
}

std::optional<CellSums> sums_in(const std::vector<int64_t>& words) {
  const auto is_within = [&](ScatterWord word, int64_t least, int64_t most) {
    return words[word] >= least && words[word] <= most;
  };
  if (words.empty() || !is_within(kDtype, 1, std::ssize(detail::kDTypes) - 1) || words[kCount] < 0 ||
      !is_within(kLowest, -kFarthestPlace, kFarthestPlace) || words[kLowest] % CellSums::kDigitBits != 0 ||
      !is_within(kDigits, 1, (kFarthestPlace - words[kLowest]) / CellSums::kDigitBits) ||
      !is_within(kHasSpecials, 0, 1) ||
      !is_within(kRank, 1, std::min<int64_t>(Array::kMaxRank, std::ssize(words) - kShape)))
    return {};
  const auto planes = words.begin() + kShape + words[kRank];
  CellSums sums{{Shape(words.begin() + kShape, planes), static_cast<DType>(words[kDtype])},
                words[kCount],
                {},
                {planes, words.end()}};
  if (sums.has_floats())
    sums.format = {static_cast<int>(words[kLowest]), CellSums::kDigitBits, static_cast<int>(words[kDigits]),
                   words[kHasSpecials] != 0};
  double size = sums.format.planes() * (detail::is_complex(sums.result.dtype) ? 2 : 1);
  for (const int64_t extent : sums.result.shape)
    size *= extent < 0 || extent > INT64_MAX >> 24 ? NAN : static_cast<double>(extent);
  const auto is_digit = [](int64_t word) { return word / (int64_t{1} << CellSums::kDigitBits) == 0; };
  if (size != static_cast<double>(sums.words.size()) ||
      (sums.has_floats() && !std::ranges::all_of(sums.words, is_digit)))
    return {};
  return sums;
}

CellSums scattered(const Array& index, const Array& values, int64_t size, const ScatterOptions& options) {
  if (options.out) throw InvalidArgument("PartialScatter takes no out");
  const detail::ArraySpec result = detail::scatter::scattered_spec(
      "PartialScatter", detail::spec_of(index), detail::spec_of(values), size, options.dtype);
  const Device device = detail::choose_device(options.device, detail::scatter::home_of(values, index), {});
  return CellSums::of(
      {"PartialScatter", device, index, detail::scatter::terms_for(index, values, result.dtype), size},
      result);
}

}  // namespace

PartialScatter::PartialScatter(CellSums sums) : sums_(std::make_shared<CellSums>(std::move(sums))) {}

PartialScatter::PartialScatter(const Array& index, const Array& values, int64_t size,
                               const ScatterOptions& options)
    : PartialScatter(scattered(index, values, size, options)) {}

PartialScatter PartialScatter::operator+(const PartialScatter& other) const {
  const detail::ArraySpec& own = sums_->result;
  const detail::ArraySpec& theirs = other.sums_->result;
  if (own.shape != theirs.shape || own.dtype != theirs.dtype) {
    throw InvalidArgument(fmt::format("partial sums of {} {} cannot be added to those of {} {}",
                                      dtype_name(theirs.dtype), detail::format_shape(theirs.shape),
                                      dtype_name(own.dtype), detail::format_shape(own.shape)));
  }
  if (count() > INT64_MAX - other.count()) throw InvalidArgument("partial sums hold fewer than 2^63 values");
  CellSums both = *sums_;
  both.add(*other.sums_);
  return PartialScatter(std::move(both));
}

Array PartialScatter::result() const { return sums_->rounded(); }

int64_t PartialScatter::count() const { return sums_->count; }

Array PartialScatter::state() const {
  const auto& [result, count, format, planes] = *sums_;
  std::vector<int64_t> words{kScatterTag,   static_cast<int64_t>(result.dtype), count,        format.lowest,
                             format.digits, format.has_specials ? 1 : 0,        result.rank()};
  words.insert(words.end(), result.shape.begin(), result.shape.end());
  words.insert(words.end(), planes.begin(), planes.end());
  return Array::from(words);
}

PartialScatter PartialScatter::from_state(const Array& state) {
  std::optional<CellSums> sums = sums_in(words_in(state, kScatterTag));
  if (!sums) throw FormatError("this is no state of a partial scatter, or one from a later version");
  return PartialScatter(std::move(*sums));
}

PartialHistogram::PartialHistogram(const Array& part, const HistogramOptions& options) : bins_(CellSums()) {
  if (options.density || !options.out.empty())
    throw InvalidArgument("PartialHistogram takes no density and no out");
  const detail::scatter::Bins bins(part, options, [](const Device&) -> detail::scatter::Extremes {
    throw InvalidArgument(
        "PartialHistogram: give a range or the edges, since no part knows the others' extremes");
  });
  edges_ = detail::widened(bins.edges()).to_vector<double>();
  bins_ = PartialScatter(
      CellSums::of(bins.contributions(part, options.weights), {{bins.count() + 1}, bins.sums_dtype()}));
}

PartialHistogram PartialHistogram::operator+(const PartialHistogram& other) const {
  if (edges_ != other.edges_)
    throw InvalidArgument("partial histograms with different edges cannot be added");
  return {edges_, bins_ + other.bins_};
}

Array PartialHistogram::result() const { return bins_.result().slice(0, std::ssize(edges_) - 1); }

Array PartialHistogram::state() const {
  std::vector<int64_t> words{kHistogramTag, std::ssize(edges_)};
  for (const double edge : edges_) words.push_back(std::bit_cast<int64_t>(edge));
  const std::vector<int64_t> sums = bins_.state().to_vector<int64_t>();
  words.insert(words.end(), sums.begin(), sums.end());
  return Array::from(words);
}

PartialHistogram PartialHistogram::from_state(const Array& state) {
  const std::vector<int64_t> words = words_in(state, kHistogramTag);
  if (!words.empty() && words[1] >= 2 && words[1] < std::ssize(words) - 2) {
    std::vector<double> edges(words[1]);
    std::transform(&words[2], &words[2 + words[1]], edges.begin(), std::bit_cast<double, int64_t>);
    PartialScatter bins = PartialScatter::from_state(state.slice(2 + words[1], state.size()));
    if (bins.sums_->result.shape == Shape{words[1]}) return {std::move(edges), std::move(bins)};
  }
  throw FormatError("this is no state of a partial histogram, or one from a later version");
}

}  // namespace isokern
