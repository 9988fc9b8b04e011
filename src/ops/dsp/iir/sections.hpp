#pragma once

#include <complex>
#include <string_view>
#include <vector>

#include "ops/output.hpp"

// A filter's coefficients on the host.
namespace isokern::detail::iir {

using Polynomial = std::vector<std::complex<double>>;

/// Both have one length, and a[0] is 1.
struct Section {
  Polynomial b;
  Polynomial a;
  /// Whether it was given without any feedback, so that a NaN passes.
  bool is_fir = false;

  int64_t order() const { return std::ssize(b) - 1; }
};

using Sections = std::vector<Section>;

/// They throw InvalidArgument for a wrong shape.
int64_t count_sections(std::string_view operation, const ArraySpec& sos);
int64_t order_of(std::string_view operation, const ArraySpec& b, const ArraySpec& a);

/// Rounded to the precision of `dtype`.
Sections sections_of(std::string_view operation, const Array& sos, DType dtype);
Section section_of(std::string_view operation, const Array& b, const Array& a, DType dtype);

bool are_real(const Sections& sections);

/// The delays of each section in turn, after a constant input of 1.
Polynomial steady_state(std::string_view operation, const Sections& sections);

/// A host vector. Imaginary parts are dropped for a real dtype.
Array array_of(const Polynomial& numbers, DType dtype);

// The standard library's may differ between machines.
std::complex<double> times(std::complex<double> a, std::complex<double> b);
std::complex<double> over(std::complex<double> a, std::complex<double> b);

}  // namespace isokern::detail::iir
