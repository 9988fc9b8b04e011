#include "backends/cpu/scheduler.hpp"

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>
#endif

namespace isokern::detail::scheduler {

#ifdef __linux__

static_assert(kMostCores <= CPU_SETSIZE);

int current_core() {
  const int core = sched_getcpu();
  return core < kMostCores ? core : -1;
}

// Linux heeds this from 6.12 on.
void ask_for_turns_of(std::chrono::microseconds length) {
  // The first version of sched_attr, which older C libraries do not declare.
  struct {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.runtime_ns = std::chrono::nanoseconds(length).count();
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

std::chrono::nanoseconds time_on_cores(std::thread::native_handle_type thread) {
  clockid_t clock{};
  timespec time{};
  if (pthread_getcpuclockid(thread, &clock) != 0 || clock_gettime(clock, &time) != 0)
    return std::chrono::nanoseconds(-1);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

bool move_thread(std::thread::native_handle_type thread, FunctionRef<bool(int)> suits) {
  cpu_set_t allowed;
  if (pthread_getaffinity_np(thread, sizeof(allowed), &allowed) != 0) return false;
  cpu_set_t chosen{};
  for (int core = 0, left = CPU_COUNT(&allowed); core < kMostCores && left > 0; ++core) {
    if (!CPU_ISSET(core, &allowed)) continue;
    --left;
    if (suits(core)) CPU_SET(core, &chosen);
  }
  if (CPU_COUNT(&chosen) == 0 || pthread_setaffinity_np(thread, sizeof(chosen), &chosen) != 0) return false;
  pthread_setaffinity_np(thread, sizeof(allowed), &allowed);
  return true;
}

#else

int current_core() { return -1; }
void ask_for_turns_of(std::chrono::microseconds) {}
std::chrono::nanoseconds time_on_cores(std::thread::native_handle_type) {
  return std::chrono::nanoseconds(-1);
}
bool move_thread(std::thread::native_handle_type, FunctionRef<bool(int)>) { return false; }

#endif

}  // namespace isokern::detail::scheduler
