#pragma once

#include <type_traits>
#include <utility>

#include "isokern/detail/portability.hpp"

/// A loop body that is as fast on the CPU under nvcc as under any other compiler:
/// `ISOKERN_BODY((int64_t i) { y(i) += x(i); })`. It captures by value. nvcc calls an ISOKERN_LAMBDA through
/// a pointer on the host, so this makes a second, plain lambda from the same text.
#ifdef __CUDACC__
#define ISOKERN_BODY(...) ::isokern::detail::twin_bodies([=] __VA_ARGS__, ISOKERN_LAMBDA __VA_ARGS__)
#else
#define ISOKERN_BODY(...) [=] __VA_ARGS__
#endif

#pragma GCC visibility push(default)

namespace isokern::detail {

template <class Plain, class Portable>
struct TwinBodies {
  Plain plain;
  Portable portable;

  template <class... Arguments>
  ISOKERN_INLINE std::invoke_result_t<const Plain&, Arguments...> operator()(Arguments&&... arguments) const {
#ifdef __CUDA_ARCH__
    return portable(static_cast<Arguments&&>(arguments)...);
#else
    return plain(static_cast<Arguments&&>(arguments)...);
#endif
  }
};

template <class Plain, class Portable>
TwinBodies<Plain, Portable> twin_bodies(const Plain& plain, const Portable& portable) {
  return {plain, portable};
}

/// The form of a body that a GPU can run.
template <class Body>
const Body& portable(const Body& body) {
  return body;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

template <class Plain, class Portable>
const Portable& portable(const TwinBodies<Plain, Portable>& body) {
  return body.portable;
}

template <class Body>
using PortableBody = std::remove_cvref_t<decltype(portable(std::declval<const Body&>()))>;

}  // namespace isokern::detail

#pragma GCC visibility pop
