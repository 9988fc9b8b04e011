#include "backends/opencl/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include "backends/jit/staging.hpp"
#include "backends/opencl/program.hpp"
#include "backends/tuning.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::opencl {
namespace {

using jit::Span;

cl_mem memory_in(const Span& span) { return static_cast<cl_mem>(span.buffer.get()); }

/// What a driver last said of an error, which it may do from a thread of its own.
class Remark {
 public:
  static void CL_CALLBACK note(const char* text, const void* /*data*/, size_t /*size*/, void* self) {
    auto& remark = *static_cast<Remark*>(self);
    const std::scoped_lock lock(remark.mutex_);
    remark.text_ = fmt::format(" ({})", trimmed(text));
  }

  std::string take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(text_, {});
  }

 private:
  std::mutex mutex_;
  std::string text_;
};

class OpenclRuntime final : public jit::Runtime {
 public:
  OpenclRuntime(cl_device_id device, const DeviceInfo& info)
      : device_(device), name_(info.name), has_bus_(!info.integrated && !info.software) {
    cl_int status = CL_SUCCESS;
    context_.reset(api().clCreateContext(nullptr, 1, &device, Remark::note, &remark_, &status));
    check(status, "open the device");
    queue_.reset(api().clCreateCommandQueue(context_.get(), device, 0, &status));
    check(status, "create a queue");
  }

  ~OpenclRuntime() override {
    for (const Stage& stage : stages_) {
      if (stage.host != nullptr)
        api().clEnqueueUnmapMemObject(queue_.get(), stage.memory.get(), stage.host, 0, nullptr, nullptr);
    }
    api().clFinish(queue_.get());
  }

  jit::Language language() const override { return jit::Language::opencl; }

  bool is_lost() const override { return lost_; }

  jit::Limits limits() const override {
    const auto largest = static_cast<int64_t>(device_info<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    return {
        .buffer_bytes = largest,
        .binding_bytes = largest,
        .binding_alignment = INT64_MAX,
        .copy_alignment = 1,
        .shared_bytes = static_cast<int64_t>(device_info<cl_ulong>(device_, CL_DEVICE_LOCAL_MEM_SIZE)),
        .group_threads = static_cast<int64_t>(device_info<size_t>(device_, CL_DEVICE_MAX_WORK_GROUP_SIZE)),
        .keeps_subnormals = has_in_float32(device_, CL_FP_DENORM),
        .divides_exactly = has_in_float32(device_, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)};
  }

  std::shared_ptr<void> allocate(int64_t bytes) override {
    cl_int status = CL_SUCCESS;
    Owned<cl_mem> memory(api().clCreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &status),
                         api().clReleaseMemObject);
    // Drivers find the memory at its first use, and a failure should come now.
    if (status == CL_SUCCESS) status = fill(memory.get(), 0, sizeof(cl_uint));
    if (status != CL_SUCCESS)
      check(status, fmt::format("allocate {}", format_bytes(static_cast<double>(bytes))));
    return memory;
  }

  void upload(const Span& to, const void* from) override {
    if (!is_worth_staging(to)) {
      return check(api().clEnqueueWriteBuffer(queue_.get(), memory_in(to), CL_TRUE, to.offset, to.bytes, from,
                                              0, nullptr, nullptr),
                   "copy memory");
    }
    const std::scoped_lock lock(staging_mutex_);
    for (int64_t done = 0; done < to.bytes; done += tuning::jit::kStagingBytes) {
      Stage& stage = next_stage();
      const int64_t part = std::min(tuning::jit::kStagingBytes, to.bytes - done);
      jit::copy_with_threads(stage.host, static_cast<const char*>(from) + done, part);
      start(stage, api().clEnqueueWriteBuffer, to.part(done, part));
    }
  }

  void download(void* to, const Span& from) override {
    if (!is_worth_staging(from)) {
      return check(api().clEnqueueReadBuffer(queue_.get(), memory_in(from), CL_TRUE, from.offset, from.bytes,
                                             to, 0, nullptr, nullptr),
                   "copy memory");
    }
    const std::scoped_lock lock(staging_mutex_);
    const auto part_at = [&](int64_t first) {
      return from.part(first, std::min(tuning::jit::kStagingBytes, from.bytes - first));
    };
    start(next_stage(), api().clEnqueueReadBuffer, part_at(0));
    for (int64_t done = 0; done < from.bytes; done += tuning::jit::kStagingBytes) {
      Stage& arriving = stages_.at(turn_);
      if (done + tuning::jit::kStagingBytes < from.bytes)
        start(next_stage(), api().clEnqueueReadBuffer, part_at(done + tuning::jit::kStagingBytes));
      wait_for(arriving);
      jit::copy_with_threads(static_cast<char*>(to) + done, arriving.host, part_at(done).bytes);
    }
  }

  void copy(const Span& to, const Span& from) override {
    check(api().clEnqueueCopyBuffer(queue_.get(), memory_in(from), memory_in(to), from.offset, to.offset,
                                    to.bytes, 0, nullptr, nullptr),
          "copy memory");
  }

  void zero(const Span& to) override { check(fill(memory_in(to), to.offset, to.bytes), "clear memory"); }

  std::shared_ptr<const jit::Program> compile(const std::string& source, const std::string& entry,
                                              jit::Author author) override {
    return std::make_shared<Program>(context_.get(), device_, source, entry, author);
  }

  void submit(std::span<const jit::Launch> launches) override {
    const std::scoped_lock lock(launch_mutex_);
    for (const jit::Launch& launch : launches) {
      cl_kernel kernel = static_cast<const Program&>(*launch.program).kernel.get();
      for (cl_uint index = 0; index < launch.arguments.size(); ++index)
        set_argument(kernel, index, launch.arguments[index]);
      const size_t first = launch.first_thread;
      const size_t threads = launch.threads;
      const size_t group = launch.group_threads;
      check(api().clEnqueueNDRangeKernel(queue_.get(), kernel, 1, &first, &threads,
                                         group != 0 ? &group : nullptr, 0, nullptr, nullptr),
            "launch a kernel");
    }
    check(api().clFlush(queue_.get()), "launch a kernel");
  }

  void finish() override {
    const cl_int status = api().clFinish(queue_.get());
    if (status != CL_SUCCESS) lost_ = true;
    check(status, "finish its work");
  }

 private:
  /// Page-locked host memory. The bus fills or empties one while the host does the other.
  struct Stage {
    Owned<cl_mem> memory{nullptr, api().clReleaseMemObject};
    void* host = nullptr;
    Owned<cl_event> busy{nullptr, api().clReleaseEvent};
  };

  void check(cl_int status, std::string_view action) {
    if (status == CL_SUCCESS) return;
    const std::string message =
        fmt::format("OpenCL could not {} on {}: {}{}", action, name_, status_name(status), remark_.take());
    // No status means "lost" to all drivers, but a lost queue cannot be waited for.
    if (!queue_ || api().clFinish(queue_.get()) != CL_SUCCESS) lost_ = true;
    const bool is_full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
    if (is_full && !is_lost()) throw OutOfMemory(message);
    throw BackendError(message);
  }

  cl_int fill(cl_mem memory, int64_t offset, int64_t bytes) {
    const cl_uint zero = 0;
    const size_t unit = (offset | bytes) % sizeof(zero) == 0 ? sizeof(zero) : 1;
    return api().clEnqueueFillBuffer(queue_.get(), memory, &zero, unit, offset, bytes, 0, nullptr, nullptr);
  }

  void set_argument(cl_kernel kernel, cl_uint index, const std::variant<Span, jit::Bytes>& argument) {
    if (const auto* bytes = std::get_if<jit::Bytes>(&argument))
      return check(api().clSetKernelArg(kernel, index, bytes->size(), bytes->data()), "pass a number");
    cl_mem memory = memory_in(std::get<Span>(argument));
    check(api().clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<void*>(&memory)), "pass an array");
  }

  bool is_worth_staging(const Span& span) const {
    return has_bus_ && span.bytes >= tuning::jit::kOpenclSmallestStagedBytes;
  }

  Stage& next_stage() {
    turn_ = 1 - turn_;
    Stage& stage = stages_.at(turn_);
    wait_for(stage);
    if (stage.host != nullptr) return stage;
    cl_int status = CL_SUCCESS;
    stage.memory.reset(api().clCreateBuffer(context_.get(), CL_MEM_ALLOC_HOST_PTR, tuning::jit::kStagingBytes,
                                            nullptr, &status));
    check(status, "pin host memory");
    stage.host =
        api().clEnqueueMapBuffer(queue_.get(), stage.memory.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                 tuning::jit::kStagingBytes, 0, nullptr, nullptr, &status);
    check(status, "pin host memory");
    return stage;
  }

  template <class Enqueue>
  void start(Stage& stage, Enqueue enqueue, const Span& span) {
    cl_event event = nullptr;
    check(enqueue(queue_.get(), memory_in(span), CL_FALSE, span.offset, span.bytes, stage.host, 0, nullptr,
                  &event),
          "copy memory");
    stage.busy.reset(event);
    check(api().clFlush(queue_.get()), "copy memory");
  }

  void wait_for(Stage& stage) {
    const Owned<cl_event> busy = std::move(stage.busy);
    cl_event event = busy.get();
    if (event != nullptr) check(api().clWaitForEvents(1, &event), "copy memory");
  }

  cl_device_id device_;
  std::string name_;
  bool has_bus_;
  std::atomic<bool> lost_{false};
  Remark remark_;
  Owned<cl_context> context_{nullptr, api().clReleaseContext};
  Owned<cl_command_queue> queue_{nullptr, api().clReleaseCommandQueue};
  std::mutex launch_mutex_;
  std::mutex staging_mutex_;
  std::array<Stage, 2> stages_;
  int turn_ = 0;
};

}  // namespace

std::unique_ptr<jit::Runtime> open_runtime(cl_device_id device, const DeviceInfo& info) {
  return std::make_unique<OpenclRuntime>(device, info);
}

}  // namespace isokern::detail::opencl
