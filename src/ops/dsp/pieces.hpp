#pragma once

#include <cstdint>

#include "isokern/array.hpp"
#include "ops/dsp/frames.hpp"

// Cuts work on signals into pieces that fit a launch, and streams those through a GPU.
namespace isokern::detail {

/// Period p has the outputs from p out_step on, and needs the samples from p in_step + reach_first to
/// p in_step + reach_end.
struct StencilGeometry {
  int64_t in_step;
  int64_t out_step;
  int64_t reach_first;
  int64_t reach_end;
};

/// Rows in the working device's memory. Those of `in` hold all that exists of what `out` needs.
struct Piece {
  int64_t first_row;
  int64_t rows;
  Rows in;
  Rows out;
};

/// An operation whose outputs each depend on a stretch of one row.
class Stencil {
 public:
  virtual ~Stencil() = default;

  /// The pieces of a row come in order.
  virtual void run(const Piece& piece) = 0;

  Device device;
  StencilGeometry geometry{};
  /// What the operation keeps for each row, if rows do not share it.
  int64_t row_bytes = 0;
};

/// Signals as a contiguous matrix, and the index of the sample that each row starts with.
struct Stretch {
  Array rows;
  int64_t first = 0;
};

/// Fills `out`. Its row 0 is row `first_row` of the operation.
void apply(Stencil& stencil, const Stretch& in, const Stretch& out, int64_t first_row = 0);

/// The most bytes of an array that a kernel on the device can be given.
int64_t launch_limit(const Device& device);
/// Throws Unsupported for more.
void expect_launchable(const Device& device, int64_t bytes);

constexpr int64_t floor_div(int64_t count, int64_t size) { return count / size - (count % size < 0 ? 1 : 0); }

}  // namespace isokern::detail
