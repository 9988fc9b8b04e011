#include "ops/arrays/front.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/exact_sum/accumulator.hpp"
#include "ops/arrays/operators.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace {

constexpr std::array<std::string_view, 5> kOpNames = {"sum", "min", "max", "argmin", "argmax"};

}  // namespace

std::string_view op_name(Op op) { return kOpNames.at(static_cast<size_t>(op)); }

Op parse_op(std::string_view name) { return detail::parse_choice<Op>("op", name, kOpNames); }

namespace detail {

void expect_wide_dtype(std::string_view operation, DType dtype) {
  if (itemsize(dtype) < 4) {
    throw InvalidArgument(fmt::format(
        "{}: the dtype {} is not supported; convert to int32, uint32, int64, uint64, float32 or float64",
        operation, dtype_name(dtype)));
  }
}

void expect_same_dtype(std::string_view operation, std::optional<DType> earlier, DType dtype) {
  if (earlier && *earlier != dtype) {
    throw InvalidArgument(fmt::format("{}: this chunk is {} and the earlier ones were {}", operation,
                                      dtype_name(dtype), dtype_name(*earlier)));
  }
}

int resolve_axis(std::string_view operation, int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw InvalidArgument(fmt::format("{}: axis {} does not exist; the input has {} {}", operation, axis,
                                      rank, rank == 1 ? "axis" : "axes"));
  }
  return axis < 0 ? axis + rank : axis;
}

BatchShape batch_along(const Shape& shape, int axis) {
  BatchShape batch{.length = shape[axis]};
  for (int other = 0; other < std::ssize(shape); ++other) {
    if (other != axis) (other < axis ? batch.outer : batch.inner) *= shape[other];
  }
  return batch;
}

bool streams_lines(const Device& device, const BatchShape& shape, DType dtype, bool on_host) {
  return device.is_gpu() && on_host && shape.inner == 1 && !fits_in_chunk(shape.length * itemsize(dtype));
}

RunningState RunningState::copy_to(const Device& device) const {
  constexpr int64_t kBytes =
      std::max({sizeof(Carry<Locate<double>::Value>), sizeof(Carry<Segmented<Add<double>>::Value>),
                sizeof(ExactSum<double>)});
  RunningState next;
  next.stream_ = Stream::current(device);
  if (!stream_) {
    next.bytes_ = Array::zeros({kBytes}, DType::uint8, device);
    return next;
  }
  // The earlier chunk may have gone to another stream, which must not free these bytes before they are read.
  const Stream reading = Stream::current(bytes_.device());
  reading.wait_for(*stream_);
  next.bytes_ = Array::empty({kBytes}, DType::uint8, device);
  copy(next.bytes_, bytes_);
  stream_->wait_for(reading);
  return next;
}

}  // namespace detail
}  // namespace isokern
