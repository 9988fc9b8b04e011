#include "core/subprocess.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <vector>

namespace isokern::detail::platform {
namespace {

[[noreturn]] void throw_system_error(int code = errno) {
  throw std::system_error(code, std::generic_category());
}

bool should_wait(ssize_t count) { return count < 0 && (errno == EAGAIN || errno == EINTR); }

std::filesystem::path find_own_folder() noexcept {
  Dl_info library{};
  if (dladdr(reinterpret_cast<const void*>(&own_folder), &library) == 0) return {};
  std::error_code absent;
  return std::filesystem::canonical(library.dli_fname, absent).parent_path();
}

// Found at load time, since the loader's path may be relative to a working folder that changes.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const std::filesystem::path& kFolderAtLoad = own_folder();

}  // namespace

Channel::~Channel() {
  if (descriptor_ >= 0) close(descriptor_);
}

void Channel::wait_until_ready(int readiness, FunctionRef<void()> while_waiting) {
  constexpr int kWaitMilliseconds = 100;
  pollfd request{descriptor_, static_cast<short>(readiness), 0};
  while (poll(&request, 1, kWaitMilliseconds) <= 0) {
    // It may have written just before its end.
    if (!peer_lives() && poll(&request, 1, 0) <= 0) throw PeerLost();
    while_waiting();
  }
}

void Channel::send(std::span<const uint8_t> bytes, FunctionRef<void()> while_waiting) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (should_wait(count)) {
      wait_until_ready(POLLOUT, while_waiting);
      continue;
    }
    if (count <= 0) throw PeerLost();
    bytes = bytes.subspan(count);
  }
}

void Channel::receive(std::span<uint8_t> bytes, FunctionRef<void()> while_waiting) {
  while (!bytes.empty()) {
    const ssize_t count = recv(descriptor_, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (should_wait(count)) {
      wait_until_ready(POLLIN, while_waiting);
      continue;
    }
    if (count <= 0) throw PeerLost();
    bytes = bytes.subspan(count);
  }
}

// System V's kind, since the others are files, which `ulimit -f` would cut short.
SharedMemory SharedMemory::create(int64_t bytes) {
  const int number = shmget(IPC_PRIVATE, bytes, S_IRUSR | S_IWUSR);
  if (number < 0) throw_system_error();
  return SharedMemory(number);
}

SharedMemory::SharedMemory(int number)
    : number_(number), data_(static_cast<uint8_t*>(shmat(number, nullptr, 0))) {
  const int failure = reinterpret_cast<intptr_t>(data_) == -1 ? errno : 0;
  // It goes with its last user, however that ends. Until then Linux lets others attach it.
  shmctl(number, IPC_RMID, nullptr);
  if (failure != 0) throw_system_error(failure);
}

SharedMemory::~SharedMemory() { shmdt(data_); }

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, std::optional<int> log)
    : Channel(-1), parent_id_(getpid()) {
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_system_error();
  descriptor_ = ends[0];

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  if (log) {
    posix_spawn_file_actions_adddup2(&files, *log, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  }
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP);

  const int failure = posix_spawnp(&id_, words[0], &files, &settings, words.data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (failure != 0) throw_system_error(failure);
}

ChildProcess::~ChildProcess() {
  // Once anyone has waited for it, its number may be another's.
  if (id_ == 0 || !is_ours() || waitpid(id_, nullptr, WNOHANG) != 0) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool ChildProcess::is_ours() const { return getpid() == parent_id_; }

bool ChildProcess::finish(FunctionRef<void()> while_waiting) {
  if (id_ == 0 || !is_ours()) return false;
  shutdown(descriptor_, SHUT_WR);
  try {
    for (std::array<uint8_t, 4096> dropped{};;) receive(dropped, while_waiting);
  } catch (const PeerLost&) {
    // Where SIGCHLD is ignored, nobody learns how it ended.
    int status = 0;
    while (waitpid(id_, &status, 0) < 0 && errno == EINTR) {
    }
    id_ = 0;
    return status == 0;
  }
}

bool ChildProcess::peer_lives() const {
  siginfo_t ending{};
  return id_ != 0 && waitid(P_PID, id_, &ending, WEXITED | WNOHANG | WNOWAIT) == 0 && ending.si_pid == 0;
}

ParentProcess::ParentProcess() : Channel(STDIN_FILENO), id_(getppid()) {
  std::vector<int> inherited;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/fd", absent))
    inherited.push_back(std::stoi(entry.path().filename()));
  for (const int descriptor : inherited) {
    if (descriptor > STDERR_FILENO) close(descriptor);
  }
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPROF, SIG_DFL);
  // A scheduler signals every process of a job, and the parent may want to finish its file. A write past the
  // file-size limit should fail like any other.
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

bool ParentProcess::peer_lives() const { return getppid() == id_; }

void limit_processor_time(std::chrono::seconds time) {
  const itimerval timer{{0, 0}, {static_cast<time_t>(time.count()), 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void limit_memory_growth(int64_t bytes) {
  static const int64_t bytes_at_first = [] {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  }();
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = std::min<rlim_t>(bytes_at_first + bytes, limit.rlim_max);
  setrlimit(RLIMIT_AS, &limit);
}

const std::filesystem::path& own_folder() {
  static const auto& folder = *new std::filesystem::path(find_own_folder());
  return folder;
}

FileVersion file_version(int descriptor) {
  using namespace std::chrono_literals;
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw_system_error();
  FileVersion version{status.st_size,
                      fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size,
                                  status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
                      std::nullopt};
  const auto changed =
      std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  const std::chrono::milliseconds tick = status.st_ctim.tv_nsec == 0 ? 2000ms : kFileClockTick;
  if (std::chrono::system_clock::now().time_since_epoch() > changed + tick)
    version.settled = fmt::format("{} {}", version.content, changed.count());
  return version;
}

}  // namespace isokern::detail::platform
