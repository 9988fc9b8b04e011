#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "isokern/detail/function_ref.hpp"

// What a child process and its parent ask of the operating system. Helpers are built with this file and
// without the library, so failures are std::system_error.
namespace isokern::detail::platform {

/// The process at the other end has gone.
struct PeerLost : std::exception {};

/// One end of a connection between two processes. It raises no SIGPIPE.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  virtual ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// `while_waiting` runs several times a second, and may throw.
  void send(std::span<const uint8_t> bytes, FunctionRef<void()> while_waiting);
  void receive(std::span<uint8_t> bytes, FunctionRef<void()> while_waiting);

 protected:
  int descriptor_;

 private:
  /// A fork may hold a copy of the other end, which then never closes.
  virtual bool peer_lives() const = 0;
  void wait_until_ready(int readiness, FunctionRef<void()> while_waiting);
};

/// Memory that a second process finds by its number.
class SharedMemory {
 public:
  static SharedMemory create(int64_t bytes);
  explicit SharedMemory(int number);
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  int number() const { return number_; }
  uint8_t* data() const { return data_; }

 private:
  int number_;
  uint8_t* data_;
};

/// A running program that the terminal's signals do not reach. It ends with this object, unless that is a
/// fork's copy.
class ChildProcess final : public Channel {
 public:
  /// The first argument is the program's path, or a name to look for in PATH. The channel is its standard
  /// input. With the descriptor of a `log` for its errors the channel is its output too; otherwise both are
  /// dropped.
  explicit ChildProcess(const std::vector<std::string>& arguments, std::optional<int> log = {});
  ~ChildProcess() override;

  /// False in a fork of the process that started it.
  bool is_ours() const;
  /// Ends its input, drops its output and waits for its end. False if it is known to have failed.
  bool finish(FunctionRef<void()> while_waiting);

 private:
  bool peer_lives() const override;

  int parent_id_;
  /// 0 once it has been waited for.
  int id_ = 0;
};

/// The other end of a ChildProcess. Making it closes all else that was inherited.
class ParentProcess final : public Channel {
 public:
  ParentProcess();

 private:
  bool peer_lives() const override;

  int id_;
};

/// Ends this process once it has computed for so long from now; zero is no limit.
void limit_processor_time(std::chrono::seconds time);

/// Makes allocations fail once this process has grown by `bytes` since the first call.
void limit_memory_growth(int64_t bytes);

/// The folder that this code was loaded from.
const std::filesystem::path& own_folder();

/// The longest step of a file system's clock, unless that counts whole seconds.
inline constexpr std::chrono::milliseconds kFileClockTick{20};

struct FileVersion {
  int64_t bytes;
  /// Tells files apart, and a file from itself after a write.
  std::string content;
  /// The same even if the file's date is set back. None so soon after a write that the clock might not show
  /// the next one.
  std::optional<std::string> settled;
};

FileVersion file_version(int descriptor);

}  // namespace isokern::detail::platform
