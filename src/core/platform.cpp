#include "core/platform.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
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

thread_local sigjmp_buf* escape = nullptr;

/// Not one that kill() sent, which may land on any thread.
bool is_own_abort(const siginfo_t& signal) { return signal.si_pid == getpid() && signal.si_code != SI_USER; }

struct sigaction displaced_handler;

void on_abort(int number, siginfo_t* signal, void* context) {
  if (is_own_abort(*signal) && escape != nullptr) siglongjmp(*escape, 1);
  if (displaced_handler.sa_handler == SIG_IGN) return;
  if (displaced_handler.sa_handler == SIG_DFL) {
    sigaction(SIGABRT, &displaced_handler, nullptr);
    raise(SIGABRT);
  } else if ((displaced_handler.sa_flags & SA_SIGINFO) != 0) {
    displaced_handler.sa_sigaction(number, signal, context);
  } else {
    displaced_handler.sa_handler(number);
  }
}

/// Keeps on_abort() installed while one lives. Those of several threads may overlap in any way.
class AbortHandler {
 public:
  AbortHandler() {
    const std::scoped_lock lock(holders_.mutex);
    if (holders_.count++ > 0) return;
    struct sigaction ours{};
    ours.sa_sigaction = on_abort;
    ours.sa_flags = SA_SIGINFO;
    struct sigaction found{};
    sigaction(SIGABRT, &ours, &found);
    if (found.sa_sigaction != on_abort) displaced_handler = found;
  }

  ~AbortHandler() {
    const std::scoped_lock lock(holders_.mutex);
    if (--holders_.count > 0) return;
    struct sigaction found{};
    sigaction(SIGABRT, &displaced_handler, &found);
    // Another thread has installed its own meanwhile.
    if (found.sa_sigaction != on_abort) sigaction(SIGABRT, &found, nullptr);
  }

  AbortHandler(const AbortHandler&) = delete;
  AbortHandler& operator=(const AbortHandler&) = delete;

 private:
  struct Holders {
    std::mutex mutex;
    int count = 0;
  };

  Holders& holders_ = process_local<Holders>();
};

bool is_private(const struct stat& entry) {
  return entry.st_uid == geteuid() && (entry.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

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

std::shared_ptr<void> executable_copy(const void* code, size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> owner(pages, [bytes](void* mapped) { munmap(mapped, bytes); });
  std::copy_n(static_cast<const char*>(code), bytes, static_cast<char*>(pages));
  return mprotect(pages, bytes, PROT_READ | PROT_EXEC) == 0 ? owner : nullptr;
}

int64_t read_at(std::FILE* file, int64_t position, void* destination, int64_t bytes) {
  return pread(fileno(file), destination, bytes, position);
}

bool make_private_folder(const std::string& path) {
  mkdir(path.c_str(), S_IRWXU);
  struct stat folder{};
  return stat(path.c_str(), &folder) == 0 && S_ISDIR(folder.st_mode) && is_private(folder);
}

std::optional<std::string> read_private_file(const std::string& path, int64_t most_bytes) {
  // Opening a pipe would wait for its writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  std::optional<std::string> bytes;
  struct stat entry{};
  if (fstat(file, &entry) == 0 && S_ISREG(entry.st_mode) && is_private(entry) &&
      entry.st_size <= most_bytes) {
    bytes.emplace(entry.st_size, '\0');
    if (read(file, bytes->data(), bytes->size()) != entry.st_size) bytes.reset();
  }
  close(file);
  return bytes;
}

bool write_private_file(const std::string& path, std::string_view bytes) {
  // Writing past this limit would end the process.
  rlimit size_limit{};
  if (getrlimit(RLIMIT_FSIZE, &size_limit) == 0 && bytes.size() > size_limit.rlim_cur) return false;
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (file < 0) return false;
  const bool is_whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  return close(file) == 0 && is_whole;
}

bool survives_abort(FunctionRef<void()> call) {
  const AbortHandler handler;
  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) {
    escape = nullptr;
    return false;
  }
  escape = &here;
  call();
  escape = nullptr;
  return true;
}

void* open_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_LOCAL); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

std::string loading_error() {
  const char* reason = dlerror();
  return reason != nullptr ? reason : "no reason is known";
}

}  // namespace isokern::detail::platform
