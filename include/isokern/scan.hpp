#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "isokern/array.hpp"
#include "isokern/detail/running_state.hpp"
#include "isokern/scalar.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// What a scan or reduction computes. In extremes NaN wins, and of equal values (-0 and +0 among them)
/// the first. Scans take all but `argmin` and `argmax`. `prod` has the dtypes of `sum`, and cannot go on over
/// chunks or ranks.
enum class Op : uint8_t { sum, min, max, argmin, argmax, prod };

std::string_view op_name(Op op);

/// The Op with this name; throws InvalidArgument if there is none.
Op parse_op(std::string_view name);

struct ScanOptions {
  Op op = Op::sum;
  /// Each output leaves its own element out: it is the inclusive output before it, or the identity.
  bool exclusive = false;
  /// Non-zero where a segment starts. Of the input's shape, or a vector along the axis.
  std::optional<Array> segments{};
  /// Applied once, on the left of each line: with segments, to its first segment.
  std::optional<Scalar> initial{};
  int axis = -1;
  /// Of a sum's additions and result. Unless given, it is the input's for floats and has 64 bits for
  /// integers, as in NumPy. Integers wrap in it.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  /// Of the result's shape and dtype. If it has the input's dtype, that stands for `dtype`. It may be the
  /// input itself, and must not overlap it otherwise.
  std::optional<Array> out{};
};

/// Prefix sums, products, minima or maxima along an axis; complex numbers have no extremes. The result is
/// where the input is, and has the same bits on the CPU, CUDA and OpenCL.
///
/// Each output of a sum has the bits of sum() of the elements up to it, so it never falls on non-negative
/// floats.
Array scan(const Array& input, const ScanOptions& options = {});

struct RunningScanOptions {
  Op op = Op::sum;
  bool exclusive = false;
  std::optional<Scalar> initial{};
  std::optional<DType> dtype{};
  std::optional<Device> device{};
};

struct ChunkOptions {
  /// Non-zero where a segment starts. Give it with every chunk or with none.
  std::optional<Array> segments{};
  std::optional<Array> out{};
};

/// Scans a vector that arrives in chunks. However it is cut, and on whichever devices the chunks are,
/// the outputs are those of one scan(), bit for bit. A copy goes on independently.
class RunningScan {
 public:
  explicit RunningScan(const RunningScanOptions& options = {});

  /// Scans the next chunk, a vector of the same dtype as the earlier ones.
  Array process(const Array& chunk, const ChunkOptions& options = {});

  /// The elements so far.
  int64_t count() const { return count_; }

 private:
  friend struct detail::RunningAccess;

  RunningScanOptions options_;
  std::optional<DType> dtype_;
  bool segmented_ = false;
  int64_t count_ = 0;
  detail::RunningState state_;
};

}  // namespace isokern

#pragma GCC visibility pop
