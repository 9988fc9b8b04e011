#include "core/backend.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/thread_pool.hpp"
#include "backends/dispatch.hpp"
#include "backends/tuning.hpp"
#include "core/block_cache.hpp"
#include "core/platform.hpp"
#include "core/process_local.hpp"
#include "core/text.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

#if HWY_IS_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace isokern::detail {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kHugePage = 2 << 20;
// AddressSanitizer must see each block come and go.
constexpr int64_t kSmallestPooled = HWY_IS_ASAN ? INT64_MAX : tuning::cpu::kSmallestPooledBytes;

std::shared_ptr<void> allocate_host(int64_t bytes) {
  const bool huge = bytes >= kHugePage;
  const int64_t alignment = huge ? kHugePage : kCacheLine;
  const int64_t padded = std::max<int64_t>(ceil_div(bytes, alignment), 1) * alignment;
  // A system that overcommits would grant more than it has, and kill the process on first use.
  const bool fits = !huge || bytes <= platform::physical_memory_bytes();
  void* memory = fits ? std::aligned_alloc(alignment, padded) : nullptr;
  if (memory == nullptr) {
    throw OutOfMemory(
        fmt::format("cannot allocate {} of host memory", format_bytes(static_cast<double>(bytes))));
  }
#if HWY_IS_ASAN
  __asan_poison_memory_region(static_cast<char*>(memory) + bytes, padded - bytes);
#endif
  if (huge) platform::prefer_huge_pages(memory, padded);
  return {memory, std::free};
}

struct HostPool : BlockCache {
  HostPool() : BlockCache(allocate_host, tuning::cpu::kPoolBytes) {}
};

template <class Body>
void for_each_byte_range(int64_t bytes, const Body& body) {
  for_each_part(Device(), bytes, tuning::cpu::kCopyGrainBytes,
                [&](int64_t begin, int64_t end) { body(begin, end - begin); });
}

class HostQueue final : public Queue {
 public:
  std::shared_ptr<void> allocate(int64_t bytes) override {
    return bytes < kSmallestPooled ? allocate_host(bytes) : process_local<HostPool>().take(bytes);
  }
  void copy(void* destination, const void* source, int64_t bytes) override {
    for_each_byte_range(bytes, [&](int64_t offset, int64_t count) {
      std::memcpy(static_cast<char*>(destination) + offset, static_cast<const char*>(source) + offset, count);
    });
  }
  void zero(void* destination, int64_t bytes) override {
    for_each_byte_range(bytes, [&](int64_t offset, int64_t count) {
      std::memset(static_cast<char*>(destination) + offset, 0, count);
    });
  }
  void wait_for(Queue&) override {}
  void synchronize() override {}
  void* native_handle() override { return nullptr; }
};

// Highway may list no target on an Arm without AES, where its static one runs. Lower bits are better targets.
const char* simd_in_use() {
  const int64_t usable = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_STATIC_TARGET;
  return hwy::TargetName(usable & -usable);
}

class CpuBackend final : public Backend {
 public:
  const Inventory& inventory() override {
    const DeviceInfo cpu{.name = "cpu",
                         .backend = "cpu",
                         .model = platform::processor_name(),
                         .memory_bytes = platform::physical_memory_bytes(),
                         .compute_units = platform::usable_cores(),
                         .fp64 = true,
                         .simd = simd_in_use(),
                         .threads = threads()};
    DeviceInfo serial = cpu;
    serial.name = "serial";
    serial.threads = 1;
    // Made anew, since the thread count may have changed.
    thread_local Inventory latest;
    return latest = {{cpu, serial}, ""};
  }

  std::shared_ptr<Queue> default_queue(int) override { return queue_; }
  std::shared_ptr<Queue> new_queue(int) override { return queue_; }
  std::shared_ptr<Queue> wrap_queue(int, void*, std::shared_ptr<void>) override {
    throw InvalidArgument("only CUDA has native streams to wrap");
  }

  std::shared_ptr<void> allocate_pinned(int64_t bytes) override { return queue_->allocate(bytes); }
  bool is_pinned(const void*) override { return true; }

  void shutdown() override {
    process_local<ThreadPool>().close();
    process_local<HostPool>().clear();
  }

 private:
  std::shared_ptr<Queue> queue_ = std::make_shared<HostQueue>();
};

}  // namespace

Backend& cpu_backend() { return process_local<CpuBackend>(); }

}  // namespace isokern::detail
