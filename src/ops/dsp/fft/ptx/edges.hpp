#pragma once

#include "ops/dsp/fft/ptx/trace.hpp"
#include "ops/dsp/fft/ptx/variant.hpp"

namespace isokern::detail::fft_ptx {

/// Moves points between memory and registers, and treats them as tile_edges.cl does.
class Edges {
 public:
  /// A line of a stage among those of its transform. One that does not exist reads the last transform.
  struct Line {
    Guard exists;
    Index transform;
    Index column;
    Index offset;  ///< Of its twiddles.
  };

  Edges(Tracer& tracer, const Variant& variant) : tracer_(tracer), variant_(variant) {}

  Line line(const Index& in_group) const;
  /// Among those of its transform.
  Index bin_of(const Line& line, const Index& index) const;

  Complex read(const Line& line, const Index& index, const Guard& is_due) const;
  /// The point of a second transform that a bin of the first becomes.
  Complex turned(const Line& line, const Index& bin, const Complex& value, const Guard& is_due) const;
  void write(const Line& line, const Index& bin, const Complex& value) const;
  /// Two bins of a real signal, unless `bin` is in the upper half.
  void write_with_mirror(const Line& line, const Index& bin, const Complex& value,
                         const Complex& mirror) const;

 private:
  /// Of a point's real part and of its imaginary one.
  struct Access {
    Index x, y;
    Guard has_x, has_y;
  };

  Access access(const Side& side, size_t framing, const Line& line, const Index& point,
                const Guard& is_wanted) const;
  Complex fetch(const Line& line, const Index& point, const Guard& is_wanted) const;
  Complex packed(const Line& line, const Index& point, const Guard& is_wanted) const;
  Complex windowed(const Complex& value, const Index& point, const Guard& is_wanted) const;
  Index spectrum_start(const Line& line) const;
  Complex finished(const Line& line, const Index& bin, Complex value, const Guard& is_wanted) const;
  void put(const Line& line, const Index& bin, const Complex& value, const Guard& is_wanted) const;

  Tracer& tracer_;
  const Variant& variant_;
};

}  // namespace isokern::detail::fft_ptx
