#include <algorithm>

#include "isokern/detail/threads.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/ranks/kernels.hpp"

namespace isokern::detail {
namespace {

/// Lines of keys and companions on a GPU, with a count for each item.
class Lines {
 public:
  Lines(const Device& device, int64_t lines, int64_t length)
      : device_(device), counts_(Array::empty({lines, length}, DType::int64, device)) {
    for (Array* array : {&keys_, &companions_, &spare_keys_, &spare_companions_})
      *array = Array::empty({lines, length}, DType::float64, device);
  }

  const Array& keys() const { return keys_; }

  /// The companions become the items' rows, or with `chosen` the second column of each pair.
  void take(const Array& columns, uint32_t* chosen = nullptr) {
    run(chosen != nullptr ? TAKE_PAIRS : TAKE_COLUMNS, 0, columns, spare_keys_, chosen);
    flip();
  }

  void take_companions() { take(Array(companions_)); }

  /// Adds to the counts the pairs that were out of order.
  void sort() {
    for (int64_t width = 1; width < keys_.shape()[1]; width *= 2) {
      run(MERGE_RUNS, width, keys_, spare_keys_);
      flip();
    }
  }

  void put_ranks(copula::Ties ties, const Array& ranks) const {
    run(ties == copula::Ties::first ? PUT_FIRST_RANKS : PUT_AVERAGE_RANKS, 0, keys_, ranks);
  }

  /// Sorts 64-bit integers by their two words, and then finds the place of each.
  void put_ordinals(const Array& integers, const Array& ordinals) {
    const int64_t sign_bit = integers.dtype() == DType::int64 ? int64_t{1} << 31 : 0;
    auto* words = static_cast<uint32_t*>(integers.raw_data());
    run(TAKE_INTEGERS, sign_bit, keys_, spare_keys_, words);
    flip();
    sort();
    run(PUT_ORDINALS, sign_bit, keys_, ordinals, words);
  }

  std::vector<int64_t> totals() const {
    // With `out`, it takes no memory that was meant for the caller's result.
    const Array totals = Array::empty({counts_.shape()[0]}, DType::int64);
    return sum(counts_, {.axis = 1, .device = device_, .out = totals}).to_vector<int64_t>();
  }

  std::vector<int64_t> ties(uint32_t kind) const {
    run(kind, 0, keys_, spare_keys_);
    return totals();
  }

 private:
  void flip() {
    std::swap(keys_, spare_keys_);
    std::swap(companions_, spare_companions_);
  }

  void run(uint32_t kind, int64_t width, const Array& from, const Array& to,
           uint32_t* chosen = nullptr) const {
    const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
    kernels_for<RankKernels>(device_).step(device_,
                                           {{kind, word(keys_.size()), word(keys_.shape()[1]), word(width)},
                                            from.data<double>(),
                                            companions_.data<double>(),
                                            to.data<double>(),
                                            spare_companions_.data<double>(),
                                            chosen,
                                            static_cast<uint32_t*>(counts_.raw_data())});
  }

  Device device_;
  Array keys_, companions_, spare_keys_, spare_companions_, counts_;
};

/// Calls `work(lines, first, end)` for as many lines at a time as keep a GPU busy.
template <class Work>
void for_each_group(const Device& device, int64_t count, int64_t length, const Work& work) {
  const int64_t most = ceil_div(1 << 22, length);
  for (int64_t first = 0; first < count; first += most) {
    InterruptScope::poll();
    const int64_t end = std::min(first + most, count);
    Lines lines(device, end - first, length);
    work(lines, first, end);
  }
}

/// Sorts the columns, and has `finish(lines, part)` fill each part of the result.
template <class Finish>
Array from_sorted(const Device& device, const Array& columns, const Finish& finish) {
  Array result = Array::empty(columns.shape(), DType::float64, device);
  for_each_group(device, columns.shape()[0], columns.shape()[1],
                 [&](Lines& lines, int64_t first, int64_t end) {
                   lines.take(columns.slice(first, end));
                   lines.sort();
                   finish(lines, result.slice(first, end));
                 });
  return result;
}

Array merged_ranks(const Device& device, const Array& columns, copula::Ties ties) {
  return from_sorted(device, columns,
                     [&](const Lines& lines, const Array& part) { lines.put_ranks(ties, part); });
}

Array merged_values(const Device& device, const Array& columns) {
  return from_sorted(device, columns,
                     [](const Lines& lines, const Array& part) { copy(part, lines.keys()); });
}

Array merged_ordinals(const Device& device, const Array& columns) {
  Array result = Array::empty(columns.shape(), DType::float64, device);
  for_each_group(device, columns.shape()[0], columns.shape()[1],
                 [&](Lines& lines, int64_t first, int64_t end) {
                   lines.put_ordinals(columns.slice(first, end), result.slice(first, end));
                 });
  return result;
}

std::vector<PairCounts> merged_counts(const Device& device, const Array& columns,
                                      std::span<const ColumnPair> pairs) {
  std::vector<PairCounts> counts;
  for_each_group(device, std::ssize(pairs), columns.shape()[1],
                 [&](Lines& lines, int64_t first, int64_t end) {
                   std::vector<uint32_t> chosen;
                   for (const auto& [x, y] : pairs.subspan(first, end - first))
                     chosen.insert(chosen.end(), {x, y});
                   lines.take(columns, uploaded<uint32_t>(device, chosen).get());
                   const auto nans = lines.totals();
                   lines.sort();
                   const auto in_x = lines.ties(COUNT_KEY_TIES);
                   const auto in_both = lines.ties(COUNT_FULL_TIES);
                   lines.take_companions();
                   lines.sort();
                   const auto discordant = lines.totals();
                   const auto in_y = lines.ties(COUNT_KEY_TIES);
                   for (int64_t k = 0; k < end - first; ++k)
                     counts.push_back({nans[k] > 0, in_x[k], in_y[k], in_both[k], discordant[k]});
                 });
  return counts;
}

}  // namespace

RankKernels merging_with(void (*step)(const Device& device, const RankStep& step)) {
  return {merged_ranks, merged_values, merged_ordinals, merged_counts, step};
}

}  // namespace isokern::detail
