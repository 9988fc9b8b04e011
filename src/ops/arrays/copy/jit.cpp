#include "backends/jit/memory.hpp"
#include "ops/arrays/copy/strided.hpp"

namespace isokern::detail {
namespace {

void copy_strided(const Array& destination, const Array& source) {
  const Shape to_strides = destination.strides();
  const Shape from_strides = source.strides();
  std::vector<jit::CopyAxis> axes;
  axes.reserve(source.rank());
  for (int axis = 0; axis < source.rank(); ++axis)
    axes.push_back({source.shape()[axis], to_strides[axis], from_strides[axis]});
  jit::copy_elements(*jit::Context::of(source.device()), destination.raw_data(), source.raw_data(),
                     itemsize(source.dtype()), axes);
}

}  // namespace

StridedCopyKernels StridedCopyKernels::jit() { return {copy_strided}; }

}  // namespace isokern::detail
