#include "backends/webgpu/recording.hpp"

#include <utility>

#include "backends/tuning.hpp"
#include "backends/webgpu/program.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::webgpu {
namespace {

using jit::Span;

constexpr size_t kUniformBytes = 64 << 10;

}  // namespace

Recording::Recording(Connection& connection)
    : connection_(connection),
      uniforms_(connection.new_buffer(kUniformBytes, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst)) {}

void Recording::launch(const jit::Launch& launch) {
  // wgpu finds some faults only at the end of a recording, and then drops all of it.
  if (launch.may_fail) send();
  auto group = bind(launch);
  connection_.check("launch a kernel");
  if (!pass_) pass_.reset(wgpuCommandEncoderBeginComputePass(encoder(), nullptr));
  wgpuComputePassEncoderSetPipeline(pass_.get(), static_cast<const Program&>(*launch.program).pipeline.get());
  wgpuComputePassEncoderSetBindGroup(pass_.get(), 0, group.get(), 0, nullptr);
  wgpuComputePassEncoderDispatchWorkgroups(pass_.get(), launch.threads / launch.group_threads, 1, 1);
  if (launch.may_fail) return submit("launch a kernel");
  count(launch.threads);
}

void Recording::copy(WGPUBuffer to, int64_t to_offset, WGPUBuffer from, int64_t from_offset, int64_t bytes) {
  wgpuCommandEncoderCopyBufferToBuffer(outside_pass(), from, from_offset, to, to_offset, bytes);
  count(bytes / tuning::jit::kCopiedBytesPerThread);
}

void Recording::clear(WGPUBuffer buffer, int64_t offset, int64_t bytes) {
  wgpuCommandEncoderClearBuffer(outside_pass(), buffer, offset, bytes);
  count(bytes / tuning::jit::kCopiedBytesPerThread);
}

void Recording::write(WGPUBuffer buffer, int64_t offset, const void* from, int64_t bytes) {
  // The queue's writes go ahead of its next submission, and so of all that is held.
  if (work_ > 0) send();
  wgpuQueueWriteBuffer(connection_.queue(), buffer, offset, from, bytes);
  connection_.check("copy memory");
  encoder();
  if (++commands_ >= tuning::jit::kMostSubmittedCommands) send();
}

WGPUSubmissionIndex Recording::send() {
  try {
    if (encoder_) submit("submit work");
  } catch (const BackendError&) {
    // Calls that have returned are undone, so no array can be trusted.
    connection_.give_up();
    throw;
  }
  return latest_;
}

void Recording::submit(std::string_view action) {
  outside_pass();
  if (!values_.empty())
    wgpuQueueWriteBuffer(connection_.queue(), uniforms_.get(), 0, values_.data(), values_.size());
  values_.clear();
  work_ = commands_ = 0;
  const auto held = std::move(encoder_);
  latest_ = connection_.submit(held.get(), action);
  if (++unfinished_submissions_ >= tuning::jit::kMostUnfinishedSubmissions) finish();
}

void Recording::finish() {
  send();
  if (std::exchange(unfinished_submissions_, 0) > 0) connection_.finish();
}

WGPUCommandEncoder Recording::encoder() {
  if (!encoder_) encoder_.reset(wgpuDeviceCreateCommandEncoder(connection_.device(), nullptr));
  return encoder_.get();
}

WGPUCommandEncoder Recording::outside_pass() {
  if (pass_) wgpuComputePassEncoderEnd(pass_.get());
  pass_.reset();
  return encoder();
}

Owned<WGPUBindGroup> Recording::bind(const jit::Launch& launch) {
  const int64_t alignment = connection_.limits().minUniformBufferOffsetAlignment;
  std::vector<WGPUBindGroupEntry> entries;
  for (const auto& argument : launch.arguments) {
    WGPUBindGroupEntry& entry = entries.emplace_back();
    entry.binding = entries.size() - 1;
    if (const auto* span = std::get_if<Span>(&argument)) {
      entry.buffer = static_cast<WGPUBuffer>(span->buffer.get());
      entry.offset = span->offset;
      entry.size = span->bytes;
      continue;
    }
    const auto& bytes = std::get<jit::Bytes>(argument);
    entry.buffer = uniforms_.get();
    entry.offset = values_.size();
    entry.size = ceil_div(std::ssize(bytes), alignment) * alignment;
    values_.insert(values_.end(), bytes.begin(), bytes.end());
    values_.resize(entry.offset + entry.size);
  }
  const WGPUBindGroupDescriptor descriptor{
      nullptr, {}, static_cast<const Program&>(*launch.program).layout.get(), entries.size(), entries.data()};
  return own(wgpuDeviceCreateBindGroup(connection_.device(), &descriptor), wgpuBindGroupRelease);
}

void Recording::count(int64_t work) {
  work_ += work + 1;
  if (++commands_ >= tuning::jit::kMostSubmittedCommands || work_ >= tuning::jit::kMostSubmittedThreads ||
      values_.size() >= kUniformBytes / 2)
    send();
}

}  // namespace isokern::detail::webgpu
