#pragma once

#include <span>
#include <vector>

#include "isokern/sorting.hpp"
#include "ops/order/select/selection.hpp"
#include "ops/output.hpp"

// Each `run` takes the options that its plan was made from.
namespace isokern::detail::order {

struct SortPlan {
  enum class Gives : bool { values, indices };

  Gives gives;
  int axis = 0;
  ArraySpec result;

  SortPlan(const ArraySpec& input, Gives wanted, const SortOptions& options);
  void run(const Array& input, const SortOptions& options, const Array& output) const;
};

struct TopkPlan {
  int axis;
  std::vector<ArraySpec> results;

  TopkPlan(const ArraySpec& input, int64_t k, const TopkOptions& options);
  void run(const Array& input, const TopkOptions& options, std::span<const Array> outputs) const;
};

struct QuantilePlan {
  Shape axes;  ///< Those that stay, and then those that go.
  Shape kept;  ///< The extents that stay.
  int64_t length = 1;
  std::vector<double> shares;
  ArraySpec result;

  /// It reads `q`, whose dtype does not count if it `is_weak`.
  QuantilePlan(const ArraySpec& input, const Array& q, bool is_weak, const QuantileOptions& options);
  void run(const Array& input, const QuantileOptions& options, const Array& output) const;
};

struct SearchPlan {
  ArraySpec result;

  SearchPlan(const ArraySpec& sorted, const ArraySpec& values);
  void run(const Array& sorted, const Array& values, const SearchOptions& options, const Array& output) const;
};

// The following cannot know their results' sizes without the device, so they do the work up to that point.

class CompressPlan {
 public:
  CompressPlan(const Array& mask, const Array& input, const CompressOptions& options);
  void run(const Array& output) const;

  ArraySpec result;

 private:
  int axis_;
  Array input_;  // Cut to the mask's length.
  Selection selection_;
};

class NonzeroPlan {
 public:
  NonzeroPlan(const Array& input, const NonzeroOptions& options);
  void run(std::span<const Array> outputs) const;

  std::vector<ArraySpec> results;

 private:
  Shape shape_;
  Selection selection_;
};

class UniquePlan {
 public:
  UniquePlan(const Array& input, const UniqueOptions& options);
  void run(const Array& input, const UniqueOptions& options, std::span<const Array> outputs) const;

  std::vector<ArraySpec> results;

 private:
  Device device_;
  Array sorted_;
  Selection firsts_;
};

}  // namespace isokern::detail::order
