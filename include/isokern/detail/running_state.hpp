#pragma once

#include <optional>

#include "isokern/array.hpp"
#include "isokern/stream.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

struct RunningAccess;

/// What a running scan or reduction knows of its earlier chunks.
class RunningState {
 public:
  /// A copy on `device`, in the order of its current stream, for a call to advance. A call that fails
  /// thus leaves this one as it was.
  RunningState copy_to(const Device& device) const;

  void* data() const { return bytes_.raw_data(); }

 private:
  Array bytes_;
  std::optional<Stream> stream_;  // That writes the bytes; none before the first chunk.
};

}  // namespace isokern::detail

#pragma GCC visibility pop
