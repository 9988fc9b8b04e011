#include "isokern/interrupt.hpp"

#include <utility>

#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern {

struct Interruptible::State {
  explicit State(std::function<void()> given) : check(std::move(given)) {}

  std::function<void()> check;
  detail::InterruptScope scope{check};
};

Interruptible::Interruptible(std::function<void()> check) {
  if (!check) throw InvalidArgument("Interruptible: the check is empty");
  state_ = std::make_unique<State>(std::move(check));
}

Interruptible::~Interruptible() = default;

void check_interrupt() { detail::InterruptScope::poll(); }

}  // namespace isokern
