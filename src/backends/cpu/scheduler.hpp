#pragma once

#include <chrono>
#include <thread>

#include "isokern/detail/function_ref.hpp"

// What the thread pool asks of the system's scheduler. Where that has no answer, only speed is lost.
namespace isokern::detail::scheduler {

inline constexpr int kMostCores = 1024;

/// The core that runs this thread, below kMostCores; -1 if it is not known.
int current_core();

/// This thread's share of a contested core stays the same, but comes in turns of this length, and the first
/// begins as soon as it wakes.
void ask_for_turns_of(std::chrono::microseconds length);

/// How long a thread has had a core; negative if it is not known.
std::chrono::nanoseconds time_on_cores(std::thread::native_handle_type thread);

/// Moves a thread to a core that it may use and that `suits`, without binding it there. Returns false if
/// there is none. Two calls for one thread must not overlap.
bool move_thread(std::thread::native_handle_type thread, FunctionRef<bool(int)> suits);

}  // namespace isokern::detail::scheduler
