#pragma once

#include <exception>

#include "isokern/error.hpp"

namespace isokern::detail {

/// For steps that must all be tried, whichever of them fail.
class FirstFailure {
 public:
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Error&) {
      if (!first_) first_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::exception_ptr first_;
};

}  // namespace isokern::detail
