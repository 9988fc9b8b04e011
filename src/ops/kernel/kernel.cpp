#include "isokern/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "backends/jit/context.hpp"
#include "backends/jit/loop_probe.hpp"
#include "backends/jit/tokens.hpp"
#include "backends/jit/wgsl_slots.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/kernel/access.hpp"
#include "ops/kernel/arguments.hpp"

namespace isokern {
namespace {

namespace jit = detail::jit;

constexpr int64_t kGroupThreads = 64;
constexpr const char* kWgslEntry = "isokern_entry";

/// Adds the entry point that calls the user's function, a binding for its range, and one for the probe.
std::string with_entry_point(const std::string& source, const std::string& function, bool probes_loops) {
  const size_t binding = jit::wgsl_slots(source).size();
  return fmt::format(
      "{}\n@group(0) @binding({}) var<uniform> isokern_range: vec2<u32>;\n{}\n"
      "@compute @workgroup_size({}) fn {}(@builtin(global_invocation_id) isokern_id: vec3<u32>) {{\n"
      "  if isokern_id.x < isokern_range.y {{ {}(isokern_range.x + isokern_id.x); }}{}\n}}\n",
      source, binding, probes_loops ? jit::LoopProbe::declaration(binding + 1) : "", kGroupThreads,
      kWgslEntry, function, probes_loops ? jit::LoopProbe::kStatements : "");
}

void check_range(const std::string& name, const Range& range, bool is_wgsl) {
  if (range.begin() < 0)
    throw InvalidArgument(fmt::format("{}: the range starts at {}, below 0", name, range.begin()));
  if (is_wgsl && range.end() > int64_t{1} << 32) {
    throw InvalidArgument(
        fmt::format("{}: the range ends at {}, and WGSL's indices have 32 bits", name, range.end()));
  }
}

/// Fills in the launch of the first indices of a range, and returns how many it takes.
int64_t aim(jit::Launch& launch, int64_t first, int64_t left, int64_t most, bool is_wgsl) {
  int64_t count = std::min(left, most);
  if (is_wgsl) {
    launch.arguments.emplace_back(
        detail::bytes_of(static_cast<uint64_t>(count) << 32 | first, sizeof(uint64_t)));
    launch.threads = detail::ceil_div(count, kGroupThreads) * kGroupThreads;
    launch.group_threads = kGroupThreads;
  } else {
    // An OpenCL group divides its launch, so a ragged end goes by itself.
    constexpr int64_t kRound = 1024;
    if (count > kRound) count -= count % kRound;
    launch.first_thread = first;
    launch.threads = count;
  }
  return count;
}

}  // namespace

Kernel::Kernel(std::string name, KernelSource source) : name_(std::move(name)), source_(std::move(source)) {
  if (name_.empty() || !jit::is_word(name_) || jit::tokenize(name_) != jit::Tokens{name_}) {
    throw InvalidArgument(
        fmt::format("a kernel's name must be that of its function, not {}", detail::quoted(name_)));
  }
  if (source_.opencl.empty() && source_.wgsl.empty())
    throw InvalidArgument(fmt::format("{}: give the kernel's OpenCL C, its WGSL or both", name_));
}

void Kernel::run(const Range& range, const std::vector<KernelArgument>& arguments) const {
  detail::KernelAccess::run(*this, range, arguments, std::vector<bool>(arguments.size()));
}

void detail::KernelAccess::run(const Kernel& kernel, const Range& range,
                               const std::vector<KernelArgument>& arguments,
                               const std::vector<bool>& read_only) {
  const std::string& name = kernel.name_;
  const KernelSource& source = kernel.source_;
  const Device device = choose_device(range.device(), Device(), {});
  const bool is_wgsl = device.kind() == DeviceKind::webgpu;
  if (is_wgsl ? source.wgsl.empty() : device.kind() != DeviceKind::opencl || source.opencl.empty()) {
    const std::string_view able =
        source.wgsl.empty() ? "opencl" : (source.opencl.empty() ? "webgpu" : "opencl or webgpu");
    throw Unsupported(
        fmt::format("{}: the kernel has no source that {} can run; use {}", name, device.name(), able));
  }
  check_range(name, range, is_wgsl);

  const auto context = jit::Context::of(device);
  std::optional<jit::LoopProbe> probe;
  if (jit::LoopProbe::is_needed(*context)) probe.emplace(*context);
  const auto program =
      is_wgsl ? context->compile(with_entry_point(source.wgsl, name, probe.has_value()), kWgslEntry)
              : context->compile(source.opencl, name);
  const size_t own_slots = (is_wgsl ? 1 : 0) + (probe ? 1 : 0);
  const BoundArguments bound(name, device, std::span(program->slots).first(program->slots.size() - own_slots),
                             arguments, read_only);
  for (int64_t first = range.begin(); first < range.end();) {
    if (first > range.begin()) InterruptScope::poll();
    jit::Launch launch{.program = program, .arguments = bound.values(), .may_fail = true};
    first += aim(launch, first, range.end() - first, context->limits().groups * kGroupThreads, is_wgsl);
    if (probe) launch.arguments.emplace_back(probe->flag());
    context->runtime().submit({&launch, 1});
  }
  if (probe) probe->check(name);
  if (range.size() > 0) bound.copy_back();
}

}  // namespace isokern
