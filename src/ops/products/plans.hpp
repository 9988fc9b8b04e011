#pragma once

#include "isokern/products.hpp"
#include "ops/output.hpp"
#include "ops/products/product.hpp"

// Each `run` takes the options that its plan was made from.
namespace isokern::detail {

struct MatmulPlan {
  ArraySpec result;
  int64_t batch_rank;

  MatmulPlan(const ArraySpec& a, const ArraySpec& b, const MatmulOptions& options);
  void run(const Array& a, const Array& b, const MatmulOptions& options, const Array& output) const;
};

struct Conv2dPlan {
  ArraySpec result;
  Slides slides;

  Conv2dPlan(const ArraySpec& x, const ArraySpec& w, const Conv2dOptions& options);
  void run(const Array& x, const Array& w, const Conv2dOptions& options, const Array& output) const;
};

/// The public function of either plan.
template <class Plan, class Options>
Array run_product(std::string_view operation, const Array& first, const Array& second,
                  const Options& options) {
  const Plan plan(spec_of(first), spec_of(second), options);
  Output output(operation, options.out, plan.result, home_of(first, second));
  output.forbid_overlap(first);
  output.forbid_overlap(second);
  plan.run(first, second, options, output.target());
  return std::move(output).finish();
}

}  // namespace isokern::detail
