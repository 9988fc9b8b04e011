#pragma once

#include <cstdint>

#include "isokern/detail/function_ref.hpp"
#include "ops/arrays/operands.hpp"

namespace isokern::detail::tiles {

/// A reduction on the CPU, or a stage of one. Its `output` takes the totals, and may be null if they are
/// not wanted.
struct Pass : ArrayOperands {
  Device device;
  /// If not null, it takes the index of each extreme, and is laid out as the output is.
  int64_t* indices = nullptr;

  int64_t size() const { return lines.count() * along.count(); }
  bool adds_floats() const;
  int threads() const;
  /// The pass that finishes this one from packed totals of the working dtype.
  Pass over(const void* totals, const Walk::Axis& across, const Walk::Axis& within) const;
};

/// Goes through the lines in the order of their elements, a tile at a time.
void reduce_in_tiles(const Pass& pass);

/// Cuts each line into `pieces` of `length` elements. `first_stage` gets a pass that is to store the result
/// of piece p at p times the count of lines beyond that of the line.
void reduce_in_two_stages(const Pass& pass, int64_t pieces, int64_t length,
                          FunctionRef<void(Pass)> first_stage);

/// For lines whose elements are far apart in memory. Each is cut into *rows* of its first `split` axes, and
/// vectors lie across the rows of all lines, which have at most Walk::kMostAxes axes.
void reduce_across_rows(const Pass& pass, int split);

}  // namespace isokern::detail::tiles
