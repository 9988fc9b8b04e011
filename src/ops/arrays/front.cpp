#include "ops/arrays/front.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/detail/exact_sum.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/operators.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace {

constexpr std::array<std::string_view, 6> kOpNames = {"sum", "min", "max", "argmin", "argmax", "prod"};

}  // namespace

std::string_view op_name(Op op) { return kOpNames.at(static_cast<size_t>(op)); }

Op parse_op(std::string_view name) { return detail::parse_choice<Op>("op", name, kOpNames); }

namespace detail {

void expect_same_dtype(std::string_view operation, std::optional<DType> earlier, DType dtype) {
  if (earlier && *earlier != dtype) {
    throw InvalidArgument(fmt::format("{}: this chunk is {} and the earlier ones were {}", operation,
                                      dtype_name(dtype), dtype_name(*earlier)));
  }
}

void expect_continuable(Op op) {
  if (op == Op::prod)
    throw InvalidArgument("a product cannot go on over chunks or ranks; give it the whole array");
}

BatchShape batch_along(const Shape& shape, int axis, int axes) {
  BatchShape batch{.length = 1};
  for (int each = 0; each < std::ssize(shape); ++each)
    (each < axis ? batch.outer : (each < axis + axes ? batch.length : batch.inner)) *= shape[each];
  return batch;
}

Array SlabPanel::of(const Array& array, const BatchShape& shape) const {
  const Column first = input_column(array, slab * shape.length * shape.inner + first_column);
  return Array::wrap(first.data, {shape.length, columns}, array.dtype(), array.device(), {shape.inner, 1});
}

std::vector<SlabPanel> panels_for(const Device& device, const BatchShape& shape, int64_t element_bytes,
                                  bool resident) {
  if (shape.inner == 1 || !device.is_gpu()) return {};
  int64_t most = chunk_bytes(device, true);
  // The pipeline keeps four chunks of input and output on the device.
  if (const int64_t memory = describe(device).memory_bytes; !resident && memory > 0)
    most = std::min(most, memory / 16);
  // A line of one element may have an index for its result.
  const int64_t line_bytes = std::max<int64_t>(shape.length * element_bytes, sizeof(int64_t));
  const int64_t width = std::max<int64_t>(most / line_bytes, 1);
  std::vector<SlabPanel> panels;
  for (int64_t slab = 0; slab < shape.outer && width < shape.inner; ++slab) {
    for (int64_t first = 0; first < shape.inner; first += width)
      panels.push_back({slab, first, std::min(width, shape.inner - first)});
  }
  return panels;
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
  Queue& earlier = Queue::of(*stream_);
  if (earlier.is_borrowed()) {
    earlier.hand_over(Queue::of(reading));
  } else {
    reading.wait_for(*stream_);
  }
  next.bytes_ = Array::empty({kBytes}, DType::uint8, device);
  copy(next.bytes_, bytes_);
  if (!earlier.is_borrowed()) stream_->wait_for(reading);
  return next;
}

}  // namespace detail
}  // namespace isokern
