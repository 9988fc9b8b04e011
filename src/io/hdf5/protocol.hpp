#pragma once

#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

#include "core/subprocess.hpp"

// The HDF5 library crashes or hangs on some damaged files, and its lock does not survive a fork. So only the
// program in helper/ calls it, on one file at a time. A request has a "task" and that task's arguments, and
// its reply has a "result" or a "problem". A result comes with the "files" that were opened for it.
namespace isokern::detail::hdf5 {

using Message = nlohmann::json;

/// Of the memory that rows are read into.
inline constexpr int64_t kSharedBytes = 4 << 20;

inline constexpr int64_t kMostRecordBytes = 1 << 10;

/// The rows in a chunk of a vector that we write.
inline constexpr int64_t kVectorChunk = 1 << 16;

/// Why the helper could not do a task.
class Problem : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// As CBOR, since names and paths need not be UTF-8.
inline void send(platform::Channel& channel, const Message& message, FunctionRef<void()> while_waiting) {
  std::vector<uint8_t> bytes(sizeof(uint32_t));
  Message::to_cbor(message, bytes);
  const auto length = static_cast<uint32_t>(bytes.size() - sizeof(uint32_t));
  std::memcpy(bytes.data(), &length, sizeof(length));
  channel.send(bytes, while_waiting);
}

inline Message receive(platform::Channel& channel, FunctionRef<void()> while_waiting) {
  uint32_t length = 0;
  channel.receive({reinterpret_cast<uint8_t*>(&length), sizeof(length)}, while_waiting);
  std::vector<uint8_t> bytes(length);
  channel.receive(bytes, while_waiting);
  Message message = Message::from_cbor(bytes, true, false);
  if (message.is_discarded()) throw platform::PeerLost();
  return message;
}

}  // namespace isokern::detail::hdf5
