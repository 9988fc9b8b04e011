#include "core/platform.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <thread>

#include "core/process_local.hpp"
#include "core/text.hpp"

namespace isokern::detail::platform {
namespace {

std::atomic<int> forks{0};

// Registered at load time, since a fork in the middle of a lazy registration would hang the child.
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { ++forks; });

/// Silences of several threads may overlap in any way.
struct Silence {
  std::mutex mutex;
  int holders = 0;
  int real_stderr = -1;
};

}  // namespace

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

int64_t physical_memory_bytes() { return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return std::string(trimmed(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

int fork_generation() { return forks.load(std::memory_order_relaxed); }

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] int64_t bytes) {
#ifdef __linux__
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

int64_t read_at(std::FILE* file, int64_t position, void* destination, int64_t bytes) {
  return pread(fileno(file), destination, bytes, position);
}

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0; }

SilencedStderr::SilencedStderr() {
  auto& silence = process_local<Silence>();
  const std::scoped_lock lock(silence.mutex);
  if (silence.holders++ > 0) return;
  std::fflush(stderr);
  silence.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (silence.real_stderr < 0) return;
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDERR_FILENO);
  close(nowhere);
}

SilencedStderr::~SilencedStderr() {
  auto& silence = process_local<Silence>();
  const std::scoped_lock lock(silence.mutex);
  if (--silence.holders > 0 || silence.real_stderr < 0) return;
  std::fflush(stderr);
  dup2(silence.real_stderr, STDERR_FILENO);
  close(silence.real_stderr);
}

void before_abort(void (*hook)()) {
  static void (*const chosen)() = hook;
  static struct sigaction earlier;
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action{};
    action.sa_handler = [](int) {
      chosen();
      sigaction(SIGABRT, &earlier, nullptr);
      raise(SIGABRT);
    };
    return sigaction(SIGABRT, &action, &earlier);
  }();
}

void* open_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace isokern::detail::platform
