#pragma once

#include <memory>
#include <vector>

#include "ops/dsp/iir/sections.hpp"

namespace isokern::detail::iir {

/// Some sections that run together, and what they remember. Arrays are contiguous matrices on the device,
/// with a row for each line.
class Stage {
 public:
  virtual ~Stage() = default;
  /// There is at least one sample.
  virtual void process(const Array& input, const Array& output) = 0;
  virtual Array delays() const = 0;
};

/// A filter on some lines, from their first sample on.
class Recursion {
 public:
  /// `dtype` is that of the outputs. `initial` has a row of all sections' delays for each line.
  Recursion(const Device& device, const Sections& sections, DType dtype, int64_t lines, int64_t most_samples,
            const std::optional<Array>& initial);

  /// Contiguous matrices of that dtype, wherever they are.
  void process(const Array& input, const Array& output);
  /// Fills a matrix like `initial`.
  void put_delays(const Array& delays) const;

 private:
  Array as_lines(const Array& rows) const;
  void put_lines(const Array& rows, const Array& lines) const;
  void process_lines(const Array& input, const Array& output);

  Device device_;
  /// Real coefficients treat the two parts of a complex signal as lines of their own.
  bool splits_parts_;
  int64_t longest_piece_;
  std::vector<std::unique_ptr<Stage>> stages_;
};

/// How many lines of this length one Recursion should take.
int64_t lines_at_once(const Device& device, const Sections& sections, DType dtype, int64_t length);

}  // namespace isokern::detail::iir
