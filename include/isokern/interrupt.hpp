#pragma once

#include <functional>
#include <memory>

#pragma GCC visibility push(default)

namespace isokern {

/// While it lives, long calls on this thread run `check` between pieces of work. The check stops a call by
/// throwing, and that call's caller gets the exception. An unfinished output file is then removed.
class Interruptible {
 public:
  explicit Interruptible(std::function<void()> check);
  ~Interruptible();
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::unique_ptr<State> state_;
};

/// Runs the check of this thread's innermost Interruptible, if it has one. Call it in your own long loops.
void check_interrupt();

}  // namespace isokern

#pragma GCC visibility pop
