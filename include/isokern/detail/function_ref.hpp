#pragma once

#include <utility>

#pragma GCC visibility push(default)

namespace isokern::detail {

template <class Signature>
class FunctionRef;

/// A borrowed callable: unlike std::function it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
  FunctionRef(const F& function)
      : function_(&function), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const F*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(function_, std::forward<Args>(args)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

}  // namespace isokern::detail

#pragma GCC visibility pop
