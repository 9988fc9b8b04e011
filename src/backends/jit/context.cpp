#include "backends/jit/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/tuning.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::jit {
namespace {

// Kernels read whole words, and nothing may be empty.
constexpr int64_t kSizeStep = 16;

int64_t cache_budget(const DeviceInfo& info, const Limits& limits) {
  return std::min(info.memory_bytes > 0 ? info.memory_bytes / tuning::jit::kMemoryPerCachedByte
                                        : tuning::jit::kGuessedCacheBytes,
                  limits.buffer_bytes / 2);
}

}  // namespace

Context::Context(DeviceInfo info, std::unique_ptr<Runtime> runtime)
    : info_(std::move(info)),
      runtime_(std::move(runtime)),
      limits_(runtime_->limits()),
      memory_([this](int64_t bytes) { return allocate_anew(bytes); }, cache_budget(info_, limits_)) {}

int64_t Context::launch_bytes() const {
  const int64_t brief = info_.integrated || info_.software ? 1 << 27 : 1 << 30;
  // A binding starts before an unaligned array, and OpenCL's at the start of the buffer.
  const int64_t slack = runtime_->language() == Language::wgsl ? limits_.binding_alignment + kSizeStep : 0;
  const int64_t fitting = std::min({brief, limits_.binding_bytes - slack, limits_.buffer_bytes / 2});
  return static_cast<int64_t>(std::bit_floor<uint64_t>(fitting));
}

std::shared_ptr<void> Context::allocate(int64_t bytes) {
  const std::shared_ptr<void> block = memory_.take(bytes);
  return {block.get(), [context = shared_from_this(), kept = block](void*) mutable {
            // The block goes back to the context's cache, so it goes first.
            kept.reset();
            context.reset();
          }};
}

std::shared_ptr<void> Context::allocate_anew(int64_t bytes) {
  const int64_t padded = ceil_div(std::max<int64_t>(bytes, 1), kSizeStep) * kSizeStep;
  if (padded > limits_.buffer_bytes) {
    throw OutOfMemory(
        fmt::format("cannot allocate {} on {}, whose largest buffer is {}; keep the array on the host, from "
                    "where it is streamed",
                    format_bytes(static_cast<double>(bytes)), info_.name,
                    format_bytes(static_cast<double>(limits_.buffer_bytes))));
  }
  return addresses_.assign({runtime_->allocate(padded), 0, padded});
}

void Context::drain() {
  memory_.clear();
  if (!runtime_->is_lost()) runtime_->finish();
}

Span Context::locate(const void* address, int64_t bytes) const {
  const Span rest = addresses_.find(address);
  if (!rest.buffer && Addresses::is_made_up(address)) {
    throw BackendError(
        fmt::format("an array's contents were lost when {} failed; make the array again", info_.name));
  }
  if (!rest.buffer || bytes > rest.bytes) {
    throw InvalidArgument(
        fmt::format("an array on {} must lie in memory that isokern allocated there", info_.name));
  }
  return bytes == kToTheEnd ? rest : rest.part(0, bytes);
}

Binding Context::bind(const void* address) const {
  const Span rest = locate(address, kToTheEnd);
  const int64_t skipped = rest.offset % limits_.binding_alignment;
  return {rest.part(-skipped, std::min(rest.bytes + skipped, limits_.binding_bytes)), skipped};
}

Span Context::constants(const std::vector<uint64_t>& numbers) {
  const std::scoped_lock lock(constants_mutex_);
  if (const auto found = constants_.find(numbers); found != constants_.end()) return found->second;
  if (constants_.size() == tuning::jit::kMostConstantBuffers) constants_.clear();
  const auto bytes = static_cast<int64_t>(numbers.size() * sizeof(uint64_t));
  const Span span{runtime_->allocate(bytes), 0, bytes};
  runtime_->upload(span, numbers.data());
  return constants_[numbers] = span;
}

void Context::require_float32(bool divides) const {
  if (runtime_->language() != Language::opencl) return;
  if (limits_.keeps_subnormals && (!divides || limits_.divides_exactly)) return;
  throw Unsupported(fmt::format("{} lacks {} in float32, which this needs; use another device", info_.name,
                                limits_.keeps_subnormals ? "correctly rounded division" : "subnormals"));
}

std::shared_ptr<const CompiledKernel> Context::built_in(const KernelName& name) {
  const std::scoped_lock lock(programs_mutex_);
  if (const auto found = built_in_.find(name); found != built_in_.end()) return found->second;
  const Translation translation = translate(name, runtime_->language());
  return built_in_[name] = std::make_shared<CompiledKernel>(CompiledKernel{
             runtime_->compile(translation.source, kEntryPoint, Author::library), translation.interface});
}

std::shared_ptr<const Program> Context::compile(const std::string& source, const std::string& entry,
                                                Author author) {
  const std::scoped_lock lock(programs_mutex_);
  for (const SourceProgram& known : from_source_) {
    if (known.source == source && known.entry == entry && known.author == author) return known.program;
  }
  from_source_.push_front({source, entry, author, runtime_->compile(source, entry, author)});
  if (from_source_.size() > tuning::jit::kMostSourcePrograms) from_source_.pop_back();
  return from_source_.front().program;
}

}  // namespace isokern::detail::jit
