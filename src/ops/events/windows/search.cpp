#include "ops/events/windows/search.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "isokern/detail/math/arithmetic.hpp"
#include "ops/fuse/inner.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

// The first and the last time come back with the counts, so that a GPU is waited for once.
constexpr int64_t kWordsOfEnds = 4;
// So many of the times that have been checked before are checked again, in case they were shuffled since.
constexpr int64_t kSampledTimes = 256;

/// Takes times, limits with room for the ends after them, whether the first time is added to each limit,
/// modulo 2^64, and the times to check. Gives how many times are not after each limit, then the ends' words;
/// and how often those times fall.
TracedList count_times(std::span<const Traced> arguments) {
  const Traced& times = arguments[0];
  const Traced& limits = arguments[1];
  const Traced& from_first = arguments[2];
  const Traced& checked = arguments[3];
  const Traced size = times.size();
  const Traced sought = limits + where(from_first, times.at_clamped({0}), 0);
  const auto halve = [&](const std::array<Traced, 2>& rows) {
    const Traced middle = (rows[0] + rows[1]) >> 1;
    const Traced is_past = times.at_clamped({middle}) > sought;
    return std::array{where(is_past, rows[0], middle + 1), where(is_past, middle, rows[1])};
  };
  const Traced count = while_loop([](const auto& rows) { return rows[0] < rows[1]; }, halve,
                                  std::array<Traced, 2>{0, size})[0];
  const Traced word = arange(limits.size()) - (limits.size() - kWordsOfEnds);
  const Traced end = times.at_clamped({where(word < 2, 0, size - 1)});
  return {where(word < 0, count, end >> (word & 1) * 32),
          sum(checked.slice(1, checked.size()) < checked.slice(0, -1), {.dtype = DType::uint32})};
}

[[noreturn]] void refuse_first_fall(const Array& part, int64_t begin) {
  const std::vector<int64_t> times = part.to_vector<int64_t>();
  const auto fall = std::ranges::is_sorted_until(times);
  refuse_step_back(begin + (fall - times.begin()), fall[-1], fall[0]);
}

}  // namespace

int64_t most_times_in_launch(const Device& device) {
  return std::min<int64_t>(chunk_bytes(device, true) / int64_t{sizeof(int64_t)}, 1 << 30);
}

SearchedTimes search_times(const events::Events& events, std::vector<int64_t> limits, bool from_first) {
  const Array& times = events.t();
  const Device& device = times.device();
  const int64_t sought = std::ssize(limits);
  const Array padded = Array::zeros({sought + kWordsOfEnds}, DType::int64);
  std::ranges::copy(limits, padded.data<int64_t>());
  const Array all_limits = padded.to(device);
  const Array results = Array::empty({padded.size() + 1}, DType::uint32, device);
  SearchedTimes searched{std::move(limits), std::vector<int64_t>(sought)};
  // Parts share a row, so that no fall lies between them.
  for (int64_t begin = 0, end = 0; end < times.size(); begin = end - 1) {
    end = std::min(begin + most_times_in_launch(device), times.size());
    const Array part = times.slice(begin, end);
    const int64_t step = TimeOrder::is_known(events) ? ceil_div(part.size(), kSampledTimes) : 1;
    run_inner(count_times, {part, all_limits, from_first, part.slice(0, part.size(), 0, step)},
              {results.slice(0, padded.size()), results.as_strided({}, {}, padded.size())});
    const std::vector<uint32_t> found = results.to_vector<uint32_t>();
    if (found.back() > 0) refuse_first_fall(part, begin);
    for (int64_t k = 0; k < sought; ++k) {
      if (found[k] > 0) searched.counts[k] = begin + found[k];
    }
    const auto time_in = [&](int64_t word) {
      return static_cast<int64_t>(uint64_t{found[word + 1]} << 32 | found[word]);
    };
    searched.ends = {time_in(sought), time_in(sought + 2)};
  }
  if (from_first) {
    for (int64_t& limit : searched.limits)
      limit = static_cast<int64_t>(static_cast<uint64_t>(limit) + searched.ends.first);
  }
  TimeOrder::note(events);
  return searched;
}

}  // namespace isokern::detail
