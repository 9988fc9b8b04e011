#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/float_mode.hpp"
#include "core/dtypes.hpp"
#include "isokern/detail/exact_sum.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/arithmetic.hpp"
#include "ops/arrays/reduce/exact_integers.hpp"
#include "ops/arrays/running_access.hpp"

namespace isokern {
namespace {

using detail::ExactInteger;
using detail::ExactSum;

// Users store these words. "IKSUM", then the version of their layout.
constexpr int64_t kFirstTag = 0x494B'5355'4D00'0001;
constexpr int64_t kIntegerTag = 0x494B'5355'4D00'0002;

// For floats, ExactSum's specials follow, and then its carried limbs. For integers the sum does, in two words
// with the low one first. Version 1 held it in one, wrapped to the dtype.
enum Word : uint8_t { kTagWord, kDtypeWord, kCountWord, kSumWord };

DType dtype_in(const std::vector<int64_t>& words) { return static_cast<DType>(words[kDtypeWord]); }

template <class T>
ExactSum<T> sum_in(const std::vector<int64_t>& words) {
  ExactSum<T> sum{{}, static_cast<uint32_t>(words[kSumWord])};
  std::copy(words.begin() + kSumWord + 1, words.end(), sum.limbs);
  return sum;
}

template <class T>
void put_sum(ExactSum<T> sum, std::vector<int64_t>& words) {
  sum.carry();
  words.resize(kSumWord);
  words.push_back(sum.specials);
  words.insert(words.end(), std::begin(sum.limbs), std::end(sum.limbs));
}

ExactInteger integer_in(const std::vector<int64_t>& words) {
  ExactInteger sum = 0;
  std::memcpy(&sum, &words[kSumWord], sizeof(sum));
  return sum;
}

void put_integer(ExactInteger sum, std::vector<int64_t>& words) {
  words[kTagWord] = kIntegerTag;
  words.resize(kSumWord + 2);
  std::memcpy(&words[kSumWord], &sum, sizeof(sum));
}

void migrate_integer(std::vector<int64_t>& words) {
  if (words.size() != kSumWord + 1 || words[kTagWord] != kFirstTag) return;
  const int64_t sum = words[kSumWord];
  const auto is = [&](DType dtype) { return words[kDtypeWord] == static_cast<int64_t>(dtype); };
  if (is(DType::int32)) put_integer(static_cast<int32_t>(sum), words);
  if (is(DType::uint32)) put_integer(static_cast<uint32_t>(sum), words);
  if (is(DType::int64)) put_integer(sum, words);
  if (is(DType::uint64)) put_integer(static_cast<uint64_t>(sum), words);
}

bool is_valid(const std::vector<int64_t>& words) {
  if (words.size() <= kSumWord || words[kCountWord] < 0 || words[kDtypeWord] < 0 ||
      words[kDtypeWord] > static_cast<int64_t>(DType::float64))
    return false;
  if (!detail::is_float(dtype_in(words))) {
    // No term reaches 2^64, which also keeps sums of states from overflowing.
    return words[kTagWord] == kIntegerTag && words.size() == kSumWord + 2 &&
           words.back() < std::max<int64_t>(words[kCountWord], 1) && words.back() >= -words[kCountWord];
  }
  if (words[kTagWord] != kFirstTag) return false;
  const size_t limbs = dtype_in(words) == DType::float32 ? ExactSum<float>::kLimbs : ExactSum<double>::kLimbs;
  return words.size() == kSumWord + 1 + limbs && words[kSumWord] >> 2 == 0 && words.back() >= INT32_MIN &&
         words.back() <= INT32_MAX &&
         std::all_of(words.begin() + kSumWord, words.end() - 1, [](int64_t limb) { return limb >> 32 == 0; });
}

}  // namespace

PartialSum::PartialSum(const Array& part, const std::optional<Device>& device) {
  const auto widened = detail::is_half(part.dtype()) ? std::optional(DType::float32) : std::nullopt;
  const DType dtype = widened.value_or(part.dtype());
  words_ = {kFirstTag, static_cast<int64_t>(dtype), part.size(), 0};
  RunningReduce running({.exact = true, .dtype = widened, .device = device});
  running.add(part);
  if (!detail::is_float(dtype)) {
    put_integer(detail::RunningAccess::state_of<ExactInteger>(running), words_);
    return;
  }
  detail::visit_float(
      dtype, [&]<class T>(T) { put_sum(detail::RunningAccess::state_of<ExactSum<T>>(running), words_); });
}

PartialSum PartialSum::operator+(const PartialSum& other) const {
  const DType dtype = dtype_in(words_);
  if (dtype != dtype_in(other.words_)) {
    throw InvalidArgument(fmt::format("a partial sum of {} cannot be added to one of {}",
                                      dtype_name(dtype_in(other.words_)), dtype_name(dtype)));
  }
  PartialSum both = *this;
  if (__builtin_add_overflow(count(), other.count(), &both.words_[kCountWord]))
    throw InvalidArgument("a partial sum holds fewer than 2^63 elements");
  if (!detail::is_float(dtype)) {
    put_integer(integer_in(words_) + integer_in(other.words_), both.words_);
    return both;
  }
  detail::visit_float(dtype, [&]<class T>(T) {
    ExactSum<T> sum = sum_in<T>(words_);
    sum.merge(sum_in<T>(other.words_));
    put_sum(sum, both.words_);
  });
  return both;
}

Array PartialSum::result() const {
  const DType dtype = detail::Arithmetic::of("sum", Op::sum, dtype_in(words_), {}).result;
  if (!detail::is_float(dtype)) {
    const ExactInteger totals[] = {integer_in(words_)};
    return detail::fitted(totals, {}, dtype);
  }
  Array result = Array::empty({}, dtype);
  detail::visit_float(dtype, [&]<class T>(T) { *result.data<T>() = sum_in<T>(words_).rounded(); });
  return result;
}

Array PartialSum::as_float() const {
  if (detail::is_float(dtype_in(words_))) return result();
  const detail::StandardFloatMode float_mode;
  return Array::from<double>({static_cast<double>(integer_in(words_))}).reshape({});
}

int64_t PartialSum::count() const { return words_[kCountWord]; }

Array PartialSum::state() const { return Array::from(words_); }

PartialSum PartialSum::from_state(const Array& state) {
  PartialSum sum;
  if (state.dtype() == DType::int64 && state.rank() == 1) sum.words_ = state.to_vector<int64_t>();
  migrate_integer(sum.words_);
  if (!is_valid(sum.words_))
    throw FormatError("this is no state of a partial sum, or one from a later version");
  return sum;
}

}  // namespace isokern
