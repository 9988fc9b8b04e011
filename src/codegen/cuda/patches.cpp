#include "codegen/cuda/patches.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

namespace isokern::detail::codegen::ptx {
namespace {

constexpr int64_t kPatchRows = 32;
constexpr int64_t kPatchColumns = 16;
// Below this, the launches for the edges cost more than patches save.
constexpr int64_t kLeastPatched = 1 << 20;

/// The axis along which a transposed input lies in memory, if patches are worth having.
std::optional<size_t> axis_of_rows(const Launch& launch) {
  const Shape& extents = launch.extents;
  int64_t size = 1;
  for (const int64_t extent : extents) size *= extent;
  if (launch.line_length > 0 || size < kLeastPatched || extents.back() < kPatchColumns ||
      extents.size() + 2 > Launch::kMostAxes)
    return {};
  for (const Strided& input : launch.inputs) {
    size_t nearest = extents.size() - 1;
    for (size_t axis = 0; axis < extents.size() && input.data != nullptr; ++axis) {
      const int64_t distance = std::abs(input.strides[axis]);
      if (distance > 0 && distance < std::abs(input.strides[nearest]) && extents[axis] >= kPatchRows)
        nearest = axis;
    }
    if (nearest + 1 < extents.size()) return nearest;
  }
  return {};
}

/// A part of a launch, with operands of its own.
class LaunchPart {
 public:
  LaunchPart(const Launch& whole, std::span<const int64_t> item_bytes)
      : launch_(whole), item_bytes_(item_bytes), operands_(whole.inputs.begin(), whole.inputs.end()) {
    operands_.insert(operands_.end(), whole.outputs.begin(), whole.outputs.end());
  }

  /// Keeps a multiple of `unit` along the axis, and returns the rest.
  LaunchPart cut_edge(size_t axis, int64_t unit) {
    LaunchPart edge = *this;
    const int64_t kept = launch_.extents[axis] -= edge.launch_.extents[axis] %= unit;
    for (size_t k = 0; k < operands_.size(); ++k) {
      Strided& operand = edge.operands_[k];
      const int64_t offset = kept * operand.strides[axis];
      if (operand.data == nullptr) {
        operand.start += offset;
      } else {
        operand.data = static_cast<char*>(operand.data) + offset * item_bytes_[k];
      }
    }
    return edge;
  }

  /// Makes each `unit` items of the axis a new axis, which is the fastest.
  void split(size_t axis, int64_t unit) {
    launch_.extents[axis] /= unit;
    launch_.extents.push_back(unit);
    for (Strided& operand : operands_) {
      const int64_t stride = operand.strides[axis];
      operand.strides[axis] = stride * unit;
      operand.strides.push_back(stride);
    }
  }

  void show(FunctionRef<void(const Launch&)> visit) {
    if (std::ranges::count(launch_.extents, 0) > 0) return;
    launch_.inputs = std::span(operands_).first(launch_.inputs.size());
    launch_.outputs = std::span(operands_).last(launch_.outputs.size());
    visit(launch_);
  }

 private:
  Launch launch_;
  std::span<const int64_t> item_bytes_;
  std::vector<Strided> operands_;
};

}  // namespace

void for_each_patched(const Launch& launch, std::span<const int64_t> item_bytes,
                      FunctionRef<void(const Launch&)> visit) {
  const std::optional<size_t> rows = axis_of_rows(launch);
  if (!rows) return visit(launch);
  const size_t columns = launch.extents.size() - 1;
  LaunchPart part(launch, item_bytes);
  part.cut_edge(*rows, kPatchRows).show(visit);
  part.cut_edge(columns, kPatchColumns).show(visit);
  part.split(*rows, kPatchRows);
  part.split(columns, kPatchColumns);
  part.show(visit);
}

}  // namespace isokern::detail::codegen::ptx
