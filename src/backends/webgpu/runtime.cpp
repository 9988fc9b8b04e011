#include "backends/webgpu/runtime.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "backends/jit/staging.hpp"
#include "backends/tuning.hpp"
#include "backends/webgpu/connection.hpp"
#include "backends/webgpu/program.hpp"
#include "backends/webgpu/recording.hpp"

namespace isokern::detail::webgpu {
namespace {

using jit::Span;

WGPUBuffer buffer_in(const Span& span) { return static_cast<WGPUBuffer>(span.buffer.get()); }

class WebgpuRuntime final : public jit::Runtime {
 public:
  WebgpuRuntime(WGPUAdapter adapter, const DeviceInfo& info)
      : connection_(adapter, info), recording_(connection_) {}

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
            .keeps_subnormals = false,
            .bindings = told.maxStorageBuffersPerShaderStage,
            .has_native_int64 = connection_.has(WGPUNativeFeature_ShaderInt64),
            .has_native_float64 = connection_.has(WGPUNativeFeature_ShaderF64)};
  }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    const std::scoped_lock lock(mutex_);
    return connection_.new_buffer(
        bytes, WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst);
  }

  void upload(const Span& to, const void* from) override {
    const std::scoped_lock lock(mutex_);
    if (to.bytes < tuning::jit::kWebgpuSmallestStagedBytes)
      return recording_.write(buffer_in(to), to.offset, from, to.bytes);
    for (int64_t done = 0; done < to.bytes; done += tuning::jit::kStagingBytes) {
      const Span part = to.part(done, std::min(tuning::jit::kStagingBytes, to.bytes - done));
      Stage& stage = next_stage(uploads_, WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc);
      visit(stage, WGPUMapMode_Write, part.bytes, [&](void* host) {
        jit::copy_with_threads(host, static_cast<const char*>(from) + done, part.bytes);
      });
      send_copy(stage, buffer_in(part), part.offset, stage.buffer.get(), 0, part.bytes);
    }
  }

  void download(void* to, const Span& from) override {
    const std::scoped_lock lock(mutex_);
    const auto bytes_at = [&](int64_t first) {
      return std::min(tuning::jit::kStagingBytes, from.bytes - first);
    };
    const auto start = [&](int64_t first) {
      Stage& stage = next_stage(downloads_, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
      send_copy(stage, stage.buffer.get(), 0, buffer_in(from), from.offset + first, bytes_at(first));
    };
    start(0);
    for (int64_t done = 0; done < from.bytes; done += tuning::jit::kStagingBytes) {
      const bool has_next = done + tuning::jit::kStagingBytes < from.bytes;
      if (has_next) start(done + tuning::jit::kStagingBytes);
      visit(downloads_.at(has_next ? 1 : 0), WGPUMapMode_Read, bytes_at(done),
            [&](void* host) { jit::copy_with_threads(static_cast<char*>(to) + done, host, bytes_at(done)); });
    }
  }

  void copy(const Span& to, const Span& from) override {
    const std::scoped_lock lock(mutex_);
    recording_.copy(buffer_in(to), to.offset, buffer_in(from), from.offset, to.bytes);
  }

  void zero(const Span& to) override {
    const std::scoped_lock lock(mutex_);
    recording_.clear(buffer_in(to), to.offset, to.bytes);
  }

  std::shared_ptr<const jit::Program> compile(const std::string& source, const std::string& entry,
                                              jit::Author /*author*/) override {
    const std::scoped_lock lock(mutex_);
    return std::make_shared<Program>(connection_, source, entry);
  }

  void submit(std::span<const jit::Launch> launches) override {
    const std::scoped_lock lock(mutex_);
    for (const jit::Launch& launch : launches) recording_.launch(launch);
  }

  void finish() override {
    const std::scoped_lock lock(mutex_);
    recording_.finish();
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
    if (!stages[0].buffer) stages[0].buffer = connection_.new_buffer(tuning::jit::kStagingBytes, usage);
    return stages[0];
  }

  void visit(const Stage& stage, WGPUMapMode mode, int64_t bytes, FunctionRef<void(void*)> use) {
    void* memory = connection_.map(stage.buffer.get(), mode, bytes, stage.last_use);
    const Owned<WGPUBuffer> mapped(stage.buffer.get(), wgpuBufferUnmap);
    use(memory);
  }

  void send_copy(Stage& stage, WGPUBuffer to, int64_t to_offset, WGPUBuffer from, int64_t from_offset,
                 int64_t bytes) {
    recording_.copy(to, to_offset, from, from_offset, bytes);
    stage.last_use = recording_.send();
  }

  std::mutex mutex_;
  Connection connection_;
  Recording recording_;
  Stages uploads_;
  Stages downloads_;
};

}  // namespace

std::unique_ptr<jit::Runtime> open_runtime(WGPUAdapter adapter, const DeviceInfo& info) {
  return std::make_unique<WebgpuRuntime>(adapter, info);
}

}  // namespace isokern::detail::webgpu
