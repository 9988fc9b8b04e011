#include "backends/webgpu/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <vector>

#include "backends/jit/staging.hpp"
#include "backends/webgpu/connection.hpp"
#include "backends/webgpu/program.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::webgpu {
namespace {

using jit::kStagingBytes;
using jit::Span;

constexpr int64_t kUniformBytes = 64 << 10;
// A watchdog times a submission, not a dispatch.
constexpr int64_t kMostThreadsAtOnce = 1 << 25;
// Each holds memory until it is known to be done.
constexpr size_t kMostPendingSubmissions = 64;

WGPUBuffer buffer_in(const Span& span) { return static_cast<WGPUBuffer>(span.buffer.get()); }

class WebgpuRuntime final : public jit::Runtime {
 public:
  WebgpuRuntime(WGPUAdapter adapter, const DeviceInfo& info)
      : connection_(adapter, info.name),
        uniforms_(connection_.new_buffer(kUniformBytes, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst)) {
    connection_.check("open the device");
  }

  jit::Language language() const override { return jit::Language::wgsl; }
  bool is_lost() const override { return connection_.is_lost(); }

  jit::Limits limits() const override {
    const WGPULimits& told = connection_.limits();
    return {.buffer_bytes = static_cast<int64_t>(std::min<uint64_t>(told.maxBufferSize, uint64_t{1} << 40)),
            .binding_bytes = static_cast<int64_t>(told.maxStorageBufferBindingSize / 16 * 16),
            .binding_alignment = std::max<int64_t>(told.minStorageBufferOffsetAlignment, 16),
            .copy_alignment = 4,
            .shared_bytes = told.maxComputeWorkgroupStorageSize,
            .group_threads = std::min(told.maxComputeInvocationsPerWorkgroup, told.maxComputeWorkgroupSizeX),
            .keeps_subnormals = false};
  }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    const std::scoped_lock lock(mutex_);
    auto buffer = connection_.new_buffer(
        bytes, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst);
    connection_.check(fmt::format("allocate {}", format_bytes(static_cast<double>(bytes))));
    return buffer;
  }

  void upload(const Span& to, const void* from) override {
    const std::scoped_lock lock(mutex_);
    if (to.bytes < 1 << 18) {
      wgpuQueueWriteBuffer(connection_.queue(), buffer_in(to), to.offset, from, to.bytes);
      send(connection_.new_encoder().get(), "copy memory");
      return;
    }
    for (int64_t done = 0; done < to.bytes; done += kStagingBytes) {
      const Span part = to.part(done, std::min(kStagingBytes, to.bytes - done));
      Stage& stage = next_stage(uploads_, WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc);
      visit(stage, WGPUMapMode_Write, part.bytes, [&](void* host) {
        jit::copy_with_threads(host, static_cast<const char*>(from) + done, part.bytes);
      });
      stage.last_use = send_copy(buffer_in(part), part.offset, stage.buffer.get(), 0, part.bytes);
    }
  }

  void download(void* to, const Span& from) override {
    const std::scoped_lock lock(mutex_);
    const auto bytes_at = [&](int64_t first) { return std::min(kStagingBytes, from.bytes - first); };
    const auto start = [&](int64_t first) {
      Stage& stage = next_stage(downloads_, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
      stage.last_use =
          send_copy(stage.buffer.get(), 0, buffer_in(from), from.offset + first, bytes_at(first));
    };
    start(0);
    for (int64_t done = 0; done < from.bytes; done += kStagingBytes) {
      const bool has_next = done + kStagingBytes < from.bytes;
      if (has_next) start(done + kStagingBytes);
      visit(downloads_.at(has_next ? 1 : 0), WGPUMapMode_Read, bytes_at(done),
            [&](void* host) { jit::copy_with_threads(static_cast<char*>(to) + done, host, bytes_at(done)); });
    }
  }

  void copy(const Span& to, const Span& from) override {
    const std::scoped_lock lock(mutex_);
    send_copy(buffer_in(to), to.offset, buffer_in(from), from.offset, to.bytes);
  }

  void zero(const Span& to) override {
    const std::scoped_lock lock(mutex_);
    const auto encoder = connection_.new_encoder();
    wgpuCommandEncoderClearBuffer(encoder.get(), buffer_in(to), to.offset, to.bytes);
    send(encoder.get(), "clear memory");
  }

  std::shared_ptr<const jit::Program> compile(const std::string& source, const std::string& entry) override {
    const std::scoped_lock lock(mutex_);
    return std::make_shared<Program>(connection_, source, entry);
  }

  void submit(std::span<const jit::Launch> launches) override {
    const std::scoped_lock lock(mutex_);
    while (!launches.empty()) {
      const auto encoder = connection_.new_encoder();
      const auto pass =
          own(wgpuCommandEncoderBeginComputePass(encoder.get(), nullptr), wgpuComputePassEncoderRelease);
      jit::Bytes values;
      std::vector<Owned<WGPUBindGroup>> groups;
      for (int64_t threads = 0;
           !launches.empty() && threads < kMostThreadsAtOnce && values.size() < kUniformBytes / 2;
           launches = launches.subspan(1)) {
        const jit::Launch& launch = launches.front();
        groups.push_back(bind(launch, values));
        connection_.check("launch a kernel");
        wgpuComputePassEncoderSetPipeline(pass.get(),
                                          static_cast<const Program&>(*launch.program).pipeline.get());
        wgpuComputePassEncoderSetBindGroup(pass.get(), 0, groups.back().get(), 0, nullptr);
        wgpuComputePassEncoderDispatchWorkgroups(pass.get(), launch.threads / launch.group_threads, 1, 1);
        threads += launch.threads;
      }
      wgpuComputePassEncoderEnd(pass.get());
      // The queue writes them after the earlier submissions and before this one.
      wgpuQueueWriteBuffer(connection_.queue(), uniforms_.get(), 0, values.data(), values.size());
      send(encoder.get(), "launch a kernel");
    }
  }

  void finish() override {
    const std::scoped_lock lock(mutex_);
    if (pending_.empty()) return;
    connection_.wait();
    pending_.clear();
  }

 private:
  /// Host memory that the device can copy. It fills or empties one while the host does the other.
  struct Stage {
    Owned<WGPUBuffer> buffer{nullptr, wgpuBufferRelease};
    std::optional<WGPUSubmissionIndex> last_use;
  };
  using Stages = std::array<Stage, 2>;

  /// Moves the one that was used longer ago to the front.
  Stage& next_stage(Stages& stages, WGPUBufferUsage usage) {
    std::swap(stages[0], stages[1]);
    if (!stages[0].buffer) {
      auto buffer = connection_.new_buffer(kStagingBytes, usage);
      connection_.check("allocate memory for copies");
      stages[0].buffer = std::move(buffer);
    }
    return stages[0];
  }

  void visit(const Stage& stage, WGPUMapMode mode, int64_t bytes, FunctionRef<void(void*)> use) {
    const auto note = [](WGPUMapAsyncStatus status, WGPUStringView, void* mapped, void*) {
      *static_cast<bool*>(mapped) = status == WGPUMapAsyncStatus_Success;
    };
    mapped_ = false;
    wgpuBufferMapAsync(stage.buffer.get(), mode, 0, bytes,
                       {nullptr, WGPUCallbackMode_AllowProcessEvents, note, &mapped_, nullptr});
    connection_.wait(stage.last_use);
    if (!mapped_) throw BackendError("WebGPU could not map a buffer for a copy");
    use(wgpuBufferGetMappedRange(stage.buffer.get(), 0, bytes));
    wgpuBufferUnmap(stage.buffer.get());
  }

  /// Appends the launch's numbers to `values`.
  Owned<WGPUBindGroup> bind(const jit::Launch& launch, jit::Bytes& values) {
    const int64_t alignment = connection_.limits().minUniformBufferOffsetAlignment;
    std::vector<WGPUBindGroupEntry> entries;
    for (const auto& argument : launch.arguments) {
      WGPUBindGroupEntry& entry = entries.emplace_back();
      entry.binding = entries.size() - 1;
      if (const auto* span = std::get_if<Span>(&argument)) {
        entry.buffer = buffer_in(*span);
        entry.offset = span->offset;
        entry.size = span->bytes;
        continue;
      }
      const auto& bytes = std::get<jit::Bytes>(argument);
      entry.buffer = uniforms_.get();
      entry.offset = values.size();
      entry.size = ceil_div(std::ssize(bytes), alignment) * alignment;
      values.insert(values.end(), bytes.begin(), bytes.end());
      values.resize(entry.offset + entry.size);
    }
    const WGPUBindGroupDescriptor descriptor{nullptr,
                                             {},
                                             static_cast<const Program&>(*launch.program).layout.get(),
                                             entries.size(),
                                             entries.data()};
    return own(wgpuDeviceCreateBindGroup(connection_.device(), &descriptor), wgpuBindGroupRelease);
  }

  WGPUSubmissionIndex send_copy(WGPUBuffer to, int64_t to_offset, WGPUBuffer from, int64_t from_offset,
                                int64_t bytes) {
    const auto encoder = connection_.new_encoder();
    wgpuCommandEncoderCopyBufferToBuffer(encoder.get(), from, from_offset, to, to_offset, bytes);
    return send(encoder.get(), "copy memory");
  }

  WGPUSubmissionIndex send(WGPUCommandEncoder encoder, std::string_view action) {
    pending_.push_back(connection_.submit(encoder, action));
    if (pending_.size() > kMostPendingSubmissions) {
      pending_.erase(pending_.begin(), pending_.begin() + kMostPendingSubmissions / 2);
      connection_.wait(pending_.front());
    }
    return pending_.back();
  }

  std::mutex mutex_;
  bool mapped_ = false;  // A late callback may still write it.
  Connection connection_;
  Owned<WGPUBuffer> uniforms_;
  Stages uploads_;
  Stages downloads_;
  std::deque<WGPUSubmissionIndex> pending_;
};

}  // namespace

std::unique_ptr<jit::Runtime> open_runtime(WGPUAdapter adapter, const DeviceInfo& info) {
  return std::make_unique<WebgpuRuntime>(adapter, info);
}

}  // namespace isokern::detail::webgpu
