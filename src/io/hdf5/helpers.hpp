#pragma once

#include <memory>
#include <span>

#include "io/hdf5/protocol.hpp"

// The helper processes. One takes milliseconds to start, so they are kept for further files.
namespace isokern::detail::hdf5 {

/// A helper that has read a damaged file may be damaged itself, so it never writes one.
enum class Job : uint8_t { reading, writing };

/// One thread has it at a time. After any exception it must be dropped, which ends the process.
class Helper {
 public:
  /// Throws BackendError if the process cannot start.
  explicit Helper(Job job);

  /// Returns the result, or throws Problem or PeerLost. `data` follows the request.
  Message ask(const Message& request, std::span<const uint8_t> data = {});
  /// The same, but an interrupt stops the wait.
  Message ask_interruptibly(const Message& request);

  Job job() const { return job_; }
  const uint8_t* rows_read() const { return memory_.data(); }
  bool is_ours() const { return process_.is_ours(); }

  /// Which reader's file it has open; 0 for none.
  uint64_t reader = 0;

 private:
  Message result(FunctionRef<void()> while_waiting);

  Job job_;
  platform::SharedMemory memory_;
  platform::ChildProcess process_;
};

/// The resting helper that has this reader's file open; null if there is none.
std::unique_ptr<Helper> take_helper_of(uint64_t reader);

/// A resting helper that may take on another file; null if there is none. It may have ended meanwhile.
std::unique_ptr<Helper> take_spare_helper(Job job);

void rest(std::unique_ptr<Helper> helper);

}  // namespace isokern::detail::hdf5
