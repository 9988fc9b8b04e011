#pragma once

#include <atomic>
#include <utility>

namespace isokern::detail {

/// A cache that threads share without a lock, so that a fork at any moment leaves it usable. Items stay until
/// it is destroyed. Two threads may add the same one.
template <class T>
class GrowingList {
 public:
  GrowingList() = default;
  GrowingList(const GrowingList&) = delete;
  GrowingList& operator=(const GrowingList&) = delete;
  ~GrowingList() {
    for (const Link* link = newest_; link != nullptr;) delete std::exchange(link, link->older);
  }

  /// The newest item that `matches`, or else a new one from `make()`.
  template <class Matches, class Make>
  const T& find_or_add(const Matches& matches, const Make& make) {
    for (const Link* link = newest_.load(std::memory_order_acquire); link != nullptr; link = link->older) {
      if (matches(link->item)) return link->item;
    }
    auto* link = new Link{make(), newest_.load()};
    while (!newest_.compare_exchange_weak(link->older, link)) {
    }
    return link->item;
  }

 private:
  struct Link {
    T item;
    const Link* older;
  };

  std::atomic<const Link*> newest_ = nullptr;
};

}  // namespace isokern::detail
