#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

/// Worker threads that calls lease and give back. A call takes the workers that are idle and never
/// waits for others, so calls from several threads, and nested ones, cannot deadlock.
class ThreadPool {
 public:
  /// Which of the workers that it wants a gang must have.
  enum class Need : uint8_t {
    all,
    any,       ///< Those that are idle.
    punctual,  ///< Of those, the ones that start before the caller ends. The others never run.
  };

  ThreadPool();
  ~ThreadPool();

  /// See run_gang.
  void run(int wanted, FunctionRef<void(int, int)> body, Need need);

  /// Waits for running calls and ends the workers; a later call starts new ones.
  void close();

 private:
  class Gang;
  class Worker;
  using Workers = std::vector<std::unique_ptr<Worker>>;

  Workers lease(int count, Need need);
  void give_back(Workers& workers);

  std::mutex mutex_;
  std::condition_variable returned_;
  Workers idle_;
  int leased_ = 0;
  int closers_ = 0;
};

}  // namespace isokern::detail
