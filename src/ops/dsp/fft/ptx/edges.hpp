#pragma once

#include <array>
#include <vector>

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

  /// As it goes to memory.
  struct Bin {
    Index number;
    Complex value;
    Guard is_wanted;
  };

  Edges(Tracer& tracer, const Variant& variant) : tracer_(tracer), variant_(variant) {}

  Line line(const Index& in_group) const;
  /// The same by its branch in the group, and its place in that.
  Line line(const Index& branch, const Index& member) const;
  /// Among those of its transform.
  Index bin_of(const Line& line, const Index& index) const;

  /// A point as it is in memory, and then with its window and factors.
  Complex read(const Line& line, const Index& index, const Guard& is_due) const;
  Complex weighted(const Line& line, const Index& index, Complex value, const Guard& is_due) const;
  /// The point of a second transform that a bin of the first becomes.
  Complex turned(const Line& line, const Index& bin, const Complex& value, const Guard& is_due) const;
  Bin made_bin(const Line& line, const Index& bin, const Complex& value) const;
  /// Two bins of a real signal, which are wanted unless `bin` is in the upper half.
  std::array<Bin, 2> made_bins(const Line& line, const Index& bin, const Complex& value,
                               const Complex& mirror) const;
  void write(const Line& line, const Bin& bin) const;

  /// Its bin_products(), which add nothing if the line does not exist.
  std::vector<Real> products(const Line& line, const Bin& bin) const;
  void write_sum(const Index& branch, int64_t part, const Index& bin, const Real& sum) const;

 private:
  /// Of a point's real part and of its imaginary one.
  struct Access {
    Index x, y;
    Guard has_x, has_y;
  };

  Access access(const Side& side, size_t framing, const Line& line, const Index& point,
                const Guard& is_wanted) const;
  /// Among all those of the launch.
  Index branch_number(const Index& in_group) const;
  Index point_of(const Line& line, const Index& index) const;
  Complex fetch(const Line& line, const Index& point, const Guard& is_wanted) const;
  Complex packed(const Line& line, const Index& point, const Guard& is_wanted) const;
  Complex windowed(const Complex& value, const Index& point, const Guard& is_wanted) const;
  Index spectrum_start(const Line& line) const;
  Complex finished(const Line& line, const Index& bin, Complex value, const Guard& is_wanted) const;

  Tracer& tracer_;
  const Variant& variant_;
};

}  // namespace isokern::detail::fft_ptx
