#pragma once

#include <cstring>

#include "isokern/reduce.hpp"

namespace isokern::detail {

/// Reads the state of a running scan or reduction, or starts one from a state made elsewhere.
struct RunningAccess {
  /// A Carry, or for an exact sum an ExactSum.
  template <class State, class Running>
  static State state_of(const Running& running) {
    State state;
    std::memcpy(&state, running.state_.copy_to(Device()).data(), sizeof(State));
    return state;
  }

  static const RunningScanOptions& options_of(const RunningScan& running) { return running.options_; }
  static std::optional<DType> chunk_dtype_of(const RunningScan& running) { return running.dtype_; }

  template <class Carry>
  static void resume(RunningScan& running, const Carry& carry) {
    running.state_ = RunningState().copy_to(Device());
    std::memcpy(running.state_.data(), &carry, sizeof(Carry));
    running.count_ = carry.count;
  }
};

}  // namespace isokern::detail
