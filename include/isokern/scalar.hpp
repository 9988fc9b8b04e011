#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#pragma GCC visibility push(default)

namespace isokern {

/// A number that takes the dtype of its use. An integer dtype must hold it exactly.
class Scalar {
 public:
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Scalar(T value)
      : value_(static_cast<std::conditional_t<std::is_floating_point_v<T>, double,
                                              std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>>(
            value)) {}

  const std::variant<int64_t, uint64_t, double>& value() const { return value_; }

 private:
  std::variant<int64_t, uint64_t, double> value_;
};

}  // namespace isokern

#pragma GCC visibility pop
