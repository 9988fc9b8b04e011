#include "ops/dsp/iir/sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/checked_range.hpp"
#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/signals.hpp"

namespace isokern::detail::iir {
namespace {

constexpr int64_t kSosColumns = 6;
constexpr int64_t kMostCascaded = 4096;

Polynomial numbers_of(const Array& array) {
  const Array wide = in_precision(array.to(Device()), DType::float64).contiguous();
  const auto* values = static_cast<const double*>(wide.raw_data());
  Polynomial numbers;
  for (int64_t k = 0; k < wide.size(); ++k)
    numbers.push_back(is_complex(wide.dtype()) ? std::complex(values[2 * k], values[2 * k + 1]) : values[k]);
  return numbers;
}

void round_all(Polynomial& numbers, DType dtype) {
  if (part_dtype(dtype) == DType::float64) return;
  for (std::complex<double>& number : numbers) number = std::complex<float>(number);
}

}  // namespace

std::complex<double> times(std::complex<double> a, std::complex<double> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

std::complex<double> over(std::complex<double> a, std::complex<double> b) {
  if (b.imag() == 0) return {a.real() / b.real(), a.imag() / b.real()};
  const double size = std::max(std::abs(b.real()), std::abs(b.imag()));
  b = {b.real() / size, b.imag() / size};
  return over(times(a, std::conj(b)), times(b, std::conj(b)).real() * size);
}

int64_t count_sections(std::string_view operation, const ArraySpec& sos) {
  if (sos.rank() < 1 || sos.rank() > 2 || sos.shape.back() != kSosColumns) {
    throw InvalidArgument(
        fmt::format("{}: sos must have the shape (sections, 6), not {}; ask a design for output=\"sos\"",
                    operation, format_shape(sos.shape)));
  }
  return checked_range<int64_t>(operation, "the number of sections", sos.rank() == 1 ? 1 : sos.shape[0], 1,
                                kMostCascaded);
}

int64_t order_of(std::string_view operation, const ArraySpec& b, const ArraySpec& a) {
  int64_t longest = 0;
  for (const ArraySpec* polynomial : {&b, &a}) {
    if (polynomial->rank() > 1) {
      throw InvalidArgument(fmt::format("{}: b and a must be vectors, and one has the shape {}", operation,
                                        format_shape(polynomial->shape)));
    }
    const int64_t length = polynomial->rank() == 0 ? 1 : polynomial->shape[0];
    longest = std::max(
        longest, checked_range<int64_t>(operation, "the number of coefficients", length, 1, dsp::kMaxTaps));
  }
  return longest - 1;
}

Sections sections_of(std::string_view operation, const Array& sos, DType dtype) {
  Sections sections(count_sections(operation, spec_of(sos)));
  Polynomial numbers = numbers_of(sos);
  with_standard_floats([&] { round_all(numbers, dtype); });
  for (auto row = numbers.begin(); Section& section : sections) {
    section = {{row, row + kSosColumns / 2}, {row + kSosColumns / 2, row + kSosColumns}};
    if (section.a[0] != 1.0)
      throw InvalidArgument(
          fmt::format("{}: sos[:, 3] must be all ones; divide each row by that entry", operation));
    row += kSosColumns;
  }
  return sections;
}

Section section_of(std::string_view operation, const Array& b, const Array& a, DType dtype) {
  const int64_t order = order_of(operation, spec_of(b), spec_of(a));
  Section section{numbers_of(b), numbers_of(a), a.size() == 1};
  const std::complex<double> leading = section.a[0];
  if (leading == 0.0) throw InvalidArgument(fmt::format("{}: a[0] must not be 0", operation));
  with_standard_floats([&] {
    for (Polynomial* polynomial : {&section.b, &section.a}) {
      for (std::complex<double>& number : *polynomial) number = over(number, leading);
      polynomial->resize(order + 1);
      round_all(*polynomial, dtype);
    }
  });
  section.a[0] = 1;
  return section;
}

bool are_real(const Sections& sections) {
  const auto is_real = [](std::complex<double> number) { return number.imag() == 0; };
  return std::ranges::all_of(sections, [&](const Section& section) {
    return std::ranges::all_of(section.b, is_real) && std::ranges::all_of(section.a, is_real);
  });
}

Polynomial steady_state(std::string_view operation, const Sections& sections) {
  const auto total = [](const Polynomial& terms) {
    std::vector<double> real;
    std::vector<double> imaginary;
    for (const std::complex<double> term : terms) {
      real.push_back(term.real());
      imaginary.push_back(term.imag());
    }
    return std::complex(compensated_sum(real), compensated_sum(imaginary));
  };
  Polynomial state;
  with_standard_floats([&] {
    std::complex<double> x = 1;
    for (const Section& section : sections) {
      if (total(section.a) == 0.0) {
        throw InvalidArgument(fmt::format(
            "{}: the filter has a pole at 1, and so no steady state; rounding to float32 can put one there",
            operation));
      }
      const std::complex<double> y = over(times(x, total(section.b)), total(section.a));
      Polynomial delays(section.order() + 1);
      for (int64_t k = section.order(); k > 0; --k)
        delays[k - 1] = delays[k] + (times(section.b[k], x) - times(section.a[k], y));
      state.insert(state.end(), delays.begin(), delays.end() - 1);
      x = y;
    }
  });
  return state;
}

Array array_of(const Polynomial& numbers, DType dtype) {
  const Array array = Array::empty({std::ssize(numbers)}, dtype);
  with_standard_floats([&] {
    visit_float(part_dtype(dtype), [&]<class T>(T) {
      for (auto* next = static_cast<T*>(array.raw_data()); const std::complex<double> number : numbers) {
        *next++ = static_cast<T>(number.real());
        if (is_complex(dtype)) *next++ = static_cast<T>(number.imag());
      }
    });
  });
  return array;
}

}  // namespace isokern::detail::iir
