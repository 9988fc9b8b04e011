#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/dtypes.hpp"
#include "isokern/detail/exact_sum.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/running_access.hpp"

namespace isokern {
namespace {

using detail::ExactSum;

// Users store these words. "IKSUM", then the version of their layout.
constexpr int64_t kTag = 0x494B'5355'4D00'0001;

// For integers the wrapped sum follows. For floats ExactSum's specials do, and then its carried limbs.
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

bool is_valid(const std::vector<int64_t>& words) {
  constexpr std::array kDtypes = {DType::int32,  DType::uint32,  DType::int64,
                                  DType::uint64, DType::float32, DType::float64};
  if (words.size() <= kSumWord || words[kTagWord] != kTag || words[kCountWord] < 0 ||
      std::ranges::count(
          kDtypes, words[kDtypeWord], [](DType dtype) { return static_cast<int64_t>(dtype); }) == 0)
    return false;
  if (!detail::is_float(dtype_in(words))) return words.size() == kSumWord + 1;
  const size_t limbs = dtype_in(words) == DType::float32 ? ExactSum<float>::kLimbs : ExactSum<double>::kLimbs;
  return words.size() == kSumWord + 1 + limbs && words[kSumWord] >> 2 == 0 && words.back() >= INT32_MIN &&
         words.back() <= INT32_MAX &&
         std::all_of(words.begin() + kSumWord, words.end() - 1, [](int64_t limb) { return limb >> 32 == 0; });
}

}  // namespace

PartialSum::PartialSum(const Array& part, const std::optional<Device>& device)
    : words_{kTag, static_cast<int64_t>(part.dtype()), part.size(), 0} {
  RunningReduce running({.exact = true, .device = device});
  running.add(part);
  if (!detail::is_float(part.dtype())) {
    std::memcpy(&words_[kSumWord], running.result().raw_data(), itemsize(part.dtype()));
    return;
  }
  detail::visit_float(part.dtype(), [&]<class T>(T) {
    put_sum(detail::RunningAccess::state_of<ExactSum<T>>(running), words_);
  });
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
    const uint64_t wrapped = static_cast<uint64_t>(words_[kSumWord]) + other.words_[kSumWord];
    both.words_[kSumWord] = static_cast<int64_t>(itemsize(dtype) == 4 ? wrapped & UINT32_MAX : wrapped);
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
  Array result = Array::empty({}, dtype_in(words_));
  if (detail::is_float(result.dtype())) {
    detail::visit_float(result.dtype(), [&]<class T>(T) { *result.data<T>() = sum_in<T>(words_).rounded(); });
  } else {
    std::memcpy(result.raw_data(), &words_[kSumWord], result.size_bytes());
  }
  return result;
}

int64_t PartialSum::count() const { return words_[kCountWord]; }

Array PartialSum::state() const { return Array::from(words_); }

PartialSum PartialSum::from_state(const Array& state) {
  PartialSum sum;
  if (state.dtype() == DType::int64 && state.rank() == 1) sum.words_ = state.to_vector<int64_t>();
  if (!is_valid(sum.words_))
    throw FormatError("this is no state of a partial sum, or one from a later version");
  return sum;
}

}  // namespace isokern
