#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "backends/jit/batch.hpp"
#include "backends/jit/loop_probe.hpp"
#include "codegen/jit/syntax.hpp"
#include "core/dtypes.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::codegen {
namespace shader {
namespace {

/// Whether it multiplies an integer by a normal float32, as in widening a half. That meets no subnormal.
bool scales_integer(const Code& code, const Instruction& product) {
  if (product.opcode != Opcode::multiply || product.type != DType::float32) return false;
  const Instruction& a = code.instructions[product.a];
  const Instruction& b = code.instructions[product.b];
  return a.opcode == Opcode::convert && !is_float(code.instructions[a.a].type) &&
         b.opcode == Opcode::constant && (b.immediate & 0x7F800000) != 0;
}

/// What a Code asks of a device's arithmetic. To move a float or choose one asks nothing.
struct Needs {
  bool float64 = false;
  bool float32 = false;
  bool float32_division = false;

  explicit Needs(const Code& code) {
    for (const Instruction& each : code.instructions) {
      if (each.opcode < Opcode::add || each.opcode > Opcode::convert || each.opcode == Opcode::select)
        continue;
      const DType from = code.instructions[each.a].type;
      float64 = float64 || from == DType::float64 || each.type == DType::float64;
      // No integer is a subnormal, and every subnormal is cut to 0.
      const bool is_integer_cast =
          each.opcode == Opcode::convert && from != DType::float64 && each.type != DType::float64;
      if (is_integer_cast || scales_integer(code, each)) continue;
      if (from != DType::float32 && each.type != DType::float32) continue;
      float32 = true;
      float32_division = float32_division || each.opcode == Opcode::divide || each.opcode == Opcode::sqrt;
    }
  }
};

/// For each input, the output that it is, or itself.
using Holders = std::vector<int>;

/// The words of a launch's block.
class Block {
 public:
  explicit Block(const Layout& layout) : bytes_(layout.block_words() * sizeof(uint32_t)) {}

  void set_word(int place, int64_t value) {
    std::memcpy(&bytes_[place * sizeof(uint32_t)], &value, sizeof(uint32_t));
  }
  void set_pair(int place, uint64_t value) {
    std::memcpy(&bytes_[place * sizeof(uint32_t)], &value, sizeof(value));
  }
  const jit::Bytes& bytes() const { return bytes_; }

 private:
  jit::Bytes bytes_;
};

/// It holds text alone. Programs and memory belong to the Context, and so end with it.
class Shader final : public Executable {
 public:
  Shader(const Device& device, Code code)
      : code_(std::move(code)), needs_(code_), layout_(layout_for(jit::Batch(device))) {
    for (const std::vector<uint64_t>& entries : code_.lookups)
      lookups_.insert(lookups_.end(), entries.begin(), entries.end());
    const auto context = jit::Context::of(device);
    check(*context);
    program(*context, layout_);
  }

  void run(const Device& device, const Launch& launch) const override {
    const auto context = jit::Context::of(device);
    check(*context);
    const Layout layout = context->runtime().language() == jit::Language::wgsl ? in_place(launch) : layout_;
    Block block = shape_of(launch);
    jit::Launch part{
        .program = program(*context, layout), .arguments = {}, .group_threads = layout.group_threads};
    for (int operand = 0; operand < std::ssize(layout.operands); ++operand) {
      if (!layout.operands[operand].stored) {
        block.set_pair(Layout::start(operand), launch.inputs[operand].start);
        continue;
      }
      const auto [span, start] = bind(*context, launch, operand);
      block.set_pair(Layout::start(operand), start);
      if (layout.is_bound(operand)) part.arguments.emplace_back(span);
    }
    const size_t block_slot = part.arguments.size();
    part.arguments.emplace_back();
    std::optional<jit::LoopProbe> probe;
    if (layout.probes_loops) part.arguments.emplace_back(probe.emplace(*context).flag());

    int64_t count = 1;
    for (const int64_t extent : launch.extents) count *= extent;
    block.set_word(Layout::kCount, count);
    const int64_t group_elements = layout.group_threads * layout.thread_elements;
    const int64_t most = context->limits().groups * group_elements;
    for (int64_t first = 0; first < count; first += most) {
      block.set_word(Layout::kFirstElement, first);
      part.threads = ceil_div(std::min(most, count - first), group_elements) * layout.group_threads;
      part.arguments[block_slot] = block.bytes();
      std::shared_ptr<void> stored;
      if (layout.is_block_stored) {
        stored = context->allocate(std::ssize(block.bytes()));
        const jit::Span span = context->locate(stored.get(), std::ssize(block.bytes()));
        context->runtime().upload(span, block.bytes().data());
        part.arguments[block_slot] = span;
      }
      context->runtime().submit({&part, 1});
    }
    if (probe) probe->check("fuse");
  }

 private:
  Layout layout_for(const jit::Batch& batch) const {
    Layout layout(code_, batch.context().runtime().language(), batch.group_threads());
    layout.probes_loops = code_.has(Opcode::loop) && jit::LoopProbe::is_needed(batch.context());
    return layout;
  }

  void check(jit::Context& context) const {
    const std::string& name = context.info().name;
    if (needs_.float64 && !context.info().fp64)
      throw Unsupported(
          fmt::format("{} has no float64 arithmetic; compute in float32, or use another device", name));
    if (needs_.float32) context.require_float32(needs_.float32_division);
    const int bindings = layout_.bindings() + (layout_.probes_loops ? 1 : 0);
    if (bindings > context.limits().bindings) {
      throw Unsupported(
          fmt::format("a kernel on {} can take {} arrays, and this function needs {}; split it, or use "
                      "another device",
                      name, context.limits().bindings, bindings));
    }
  }

  /// WGSL lets a compiler assume that bindings are apart, so an input that is an output goes through its
  /// binding.
  Layout in_place(const Launch& launch) const {
    Layout layout = layout_;
    for (int input = 0; input < layout.first_output; ++input) {
      for (int output = layout.first_output; output < layout.first_table; ++output) {
        if (layout.operands[input].stored && bytes_of(input) == bytes_of(output) &&
            walked(launch, input).data == walked(launch, output).data &&
            lowest(launch, input) == lowest(launch, output))
          layout.operands[input].holder = output;
      }
    }
    return layout;
  }

  std::shared_ptr<const jit::Program> program(jit::Context& context, const Layout& layout) const {
    Holders holders;
    for (int input = 0; input < layout.first_output; ++input)
      holders.push_back(layout.operands[input].holder);
    std::unique_lock lock(mutex_);
    std::string& source = sources_[holders];
    if (source.empty()) {
      const auto syntax = context.runtime().language() == jit::Language::wgsl
                              ? wgsl_syntax(code_, layout, context.limits(), context.info().software)
                              : opencl_syntax(layout, needs_.float64);
      source = write_source(code_, layout, *syntax);
    }
    lock.unlock();
    return context.compile(source, jit::kEntryPoint, jit::Author::library);
  }

  int64_t bytes_of(int operand) const { return itemsize(layout_.operands[operand].stored.value()); }

  const Strided& walked(const Launch& launch, int operand) const {
    return operand < layout_.first_output ? launch.inputs[operand]
                                          : launch.outputs[operand - layout_.first_output];
  }

  /// The offset of the element that comes first in memory.
  int64_t lowest(const Launch& launch, int operand) const {
    int64_t offset = 0;
    for (size_t axis = 0; axis < launch.extents.size(); ++axis)
      offset += std::min<int64_t>((launch.extents[axis] - 1) * walked(launch, operand).strides[axis], 0);
    return offset;
  }

  /// An operand's binding, and the place of its first element there.
  std::pair<jit::Span, int64_t> bind(jit::Context& context, const Launch& launch, int operand) const {
    if (operand == layout_.lookups) return {context.constants(lookups_), 0};
    const void* first = launch.fault;
    int64_t before = 0;
    if (operand < layout_.first_table) {
      first = walked(launch, operand).data;
      before = -lowest(launch, operand);
    } else if (operand != layout_.fault) {
      first = launch.tables[operand - layout_.first_table].data;
    }
    const jit::Binding binding = context.bind(static_cast<const char*>(first) - before * bytes_of(operand));
    return {binding.span, binding.skipped_bytes / bytes_of(operand) + before};
  }

  Block shape_of(const Launch& launch) const {
    Block block(layout_);
    const auto axes = static_cast<int>(launch.extents.size());
    block.set_word(Layout::kEndOfAxes, (layout_.axis(axes) - layout_.axis(0)) / 4);
    for (int axis = 0; axis < axes; ++axis) {
      const int place = layout_.axis(axis == 0 ? 0 : axes - axis);
      block.set_word(place, launch.extents[axis]);
      for (int operand = 0; operand < layout_.first_table; ++operand)
        block.set_word(place + 1 + operand, walked(launch, operand).strides[axis]);
    }
    for (int number = 0; number < code_.parameters; ++number)
      block.set_pair(layout_.parameter(number), launch.parameters[number]);
    return block;
  }

  Code code_;
  Needs needs_;
  Layout layout_;
  std::vector<uint64_t> lookups_;
  mutable std::mutex mutex_;
  mutable std::map<Holders, std::string> sources_;
};

std::shared_ptr<const Executable> compile(const Device& device, const Code& code) {
  return std::make_shared<Shader>(device, code);
}

}  // namespace
}  // namespace shader

Compiler Compiler::jit() { return {shader::compile}; }

}  // namespace isokern::detail::codegen
