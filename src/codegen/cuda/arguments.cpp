#include "codegen/cuda/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "isokern/error.hpp"

namespace isokern::detail::codegen::ptx {
namespace {

int64_t pieces_of(int64_t count, int64_t piece) { return (count + piece - 1) / piece; }

/// Whether each vector of the array is either aligned and packed, or one element over and over.
bool suits_vectors(const Strided& array, int64_t item_bytes, int width) {
  if (item_bytes == 0 || array.strides.back() == 0) return true;
  const auto is_whole = [&](int64_t stride) { return (stride & (width - 1)) == 0; };
  return array.strides.back() == 1 &&
         (reinterpret_cast<uintptr_t>(array.data) & (width * item_bytes - 1)) == 0 &&
         std::all_of(array.strides.begin(), array.strides.end() - 1, is_whole);
}

bool are_interleaved(std::span<const Strided> outputs, int64_t item_bytes) {
  const auto address = [&](int64_t output) { return reinterpret_cast<uintptr_t>(outputs[output].data); };
  const int64_t count = std::ssize(outputs);
  for (int64_t k = 1; k < count; ++k) {
    if (address(k) != address(0) + k * item_bytes || outputs[k].strides != outputs[0].strides) return false;
  }
  return address(0) % (count * item_bytes) == 0 &&
         std::ranges::all_of(outputs[0].strides, [&](int64_t stride) { return stride % count == 0; });
}

}  // namespace

bool may_interleave(const Code& code) {
  const size_t count = code.outputs.size();
  if ((count != 2 && count != 4) || folds(code)) return false;
  const DType dtype = code.outputs[0].dtype;
  return count * itemsize(dtype) <= 16 &&
         std::ranges::all_of(code.outputs, [&](const Code::Output& output) { return output.dtype == dtype; });
}

Divisor Divisor::of(int64_t divisor) {
  const auto shift = static_cast<uint32_t>(std::bit_width(static_cast<uint64_t>(divisor - 1)));
  return {static_cast<uint32_t>((((int64_t{1} << shift) - divisor) << 32) / divisor + 1), shift};
}

ArgumentWriter::ArgumentWriter(const Code& code, const Tiling& tiling)
    : layout_(code),
      tiling_(tiling),
      folds_(folds(code)),
      folds_rows_(code.has(Opcode::fold_row)),
      may_interleave_(may_interleave(code)) {
  if (layout_.bytes() > Arguments::kMostBytes) {
    throw Unsupported(
        fmt::format("this kernel's arguments take {} bytes, and CUDA allows {}; split the function",
                    layout_.bytes(), Arguments::kMostBytes));
  }
  for (const std::optional<DType>& dtype : code.inputs) item_bytes_.push_back(dtype ? itemsize(*dtype) : 0);
  for (const Code::Output& output : code.outputs) item_bytes_.push_back(itemsize(output.dtype));
}

void ArgumentWriter::write(const Launch& launch, Arguments& arguments) const {
  const auto put = [&]<class T>(size_t place, const T& value) {
    std::memcpy(arguments.bytes.data() + place, &value, sizeof(T));
  };
  const Shape& extents = launch.extents;
  const size_t outer_axes = extents.size() - 1;
  int64_t count = extents.back();
  for (size_t axis = 0; axis < outer_axes; ++axis) {
    put(layout_.axis(axis), Divisor::of(count));
    count *= extents[outer_axes - 1 - axis];
  }

  const int64_t length = folds_ || folds_rows_ ? launch.line_length : count;
  const int64_t warps_per_line = pieces_of(length, tiling_.per_warp());
  const int64_t warps = count / length * warps_per_line;
  Header header{.fault = launch.fault,
                .line_length = static_cast<uint32_t>(length),
                .warps = static_cast<uint32_t>(warps),
                .warps_per_line = static_cast<uint32_t>(warps_per_line),
                .line_of_warp = Divisor::of(warps_per_line),
                .lines = static_cast<uint32_t>(count / length),
                .lane_bits = static_cast<uint32_t>(std::bit_width<uint64_t>(
                    std::min<int64_t>(pieces_of(length, tiling_.per_thread()), kLanes) - 1))};
  const auto ends_between_vectors = [&](int64_t run) {
    return (run == count && !folds_rows_) || run % tiling_.width == 0;
  };
  bool uses_vectors = ends_between_vectors(extents.back()) && ends_between_vectors(length);

  for (size_t index = 0; index < item_bytes_.size(); ++index) {
    const bool is_input = index < launch.inputs.size();
    const Strided& array = is_input ? launch.inputs[index] : launch.outputs[index - launch.inputs.size()];
    const uint64_t base = item_bytes_[index] == 0 ? array.start : reinterpret_cast<uintptr_t>(array.data);
    if (folds_ && !is_input) {
      put(layout_.operand(index), Operand{base, 1});
      continue;
    }
    put(layout_.operand(index), Operand{base, array.strides.back()});
    uses_vectors = uses_vectors && suits_vectors(array, item_bytes_[index], tiling_.width);
    uint32_t& axes = is_input ? header.input_axes : header.output_axes;
    for (uint32_t axis = 0; axis < outer_axes; ++axis) {
      const size_t inner = outer_axes - axis;
      const auto step = static_cast<uint32_t>(static_cast<uint64_t>(array.strides[inner - 1]) -
                                              static_cast<uint64_t>(array.strides[inner]) * extents[inner]);
      put(layout_.axis(axis) + layout_.step(index), step);
      if (step != 0) axes = std::max(axes, axis + 1);
    }
  }
  header.vector_end = uses_vectors ? header.line_length : 0;
  const auto has_unit_stride = [](const Strided& input) { return input.strides.back() == 1; };
  header.are_inputs_flat =
      header.input_axes == 0 && std::ranges::all_of(launch.inputs, has_unit_stride) ? 1 : 0;
  header.interleaves = may_interleave_ && are_interleaved(launch.outputs, item_bytes_.back()) ? 1 : 0;
  put(0, header);
  for (size_t index = 0; index < launch.tables.size(); ++index)
    put(layout_.table(index), reinterpret_cast<uintptr_t>(launch.tables[index].data));
  for (size_t index = 0; index < launch.parameters.size(); ++index)
    put(layout_.parameter(index), launch.parameters[index]);
  arguments.blocks = pieces_of(warps, tiling_.threads / kLanes);
  arguments.threads = tiling_.threads;
  if (!folds_rows_) return;
  arguments.blocks =
      warps_per_line > 1 ? header.lines : pieces_of(header.lines, kThreadsOfShortRows >> header.lane_bits);
  arguments.threads = warps_per_line > 1 ? static_cast<int>(warps_per_line) * kLanes : kThreadsOfShortRows;
}

}  // namespace isokern::detail::codegen::ptx
