#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace isokern::detail {

/// While it lives, this thread rounds to nearest and keeps subnormals, whatever the caller set.
class StandardFloatMode {
 public:
#ifdef __x86_64__
  // <cfenv> would also save the x87 unit, which costs more than a small scan.
  StandardFloatMode() : saved_(_mm_getcsr()) {
    if (is_unusual()) _mm_setcsr(kStandard);
  }
  ~StandardFloatMode() {
    if (is_unusual()) _mm_setcsr(saved_);
  }
#else
  StandardFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardFloatMode() { std::fesetenv(&saved_); }
#endif
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
#ifdef __x86_64__
  static constexpr unsigned kStandard = _MM_MASK_MASK;
  bool is_unusual() const { return (saved_ & ~unsigned{_MM_EXCEPT_MASK}) != kStandard; }

  unsigned saved_;
#else
  std::fenv_t saved_;
#endif
};

}  // namespace isokern::detail
