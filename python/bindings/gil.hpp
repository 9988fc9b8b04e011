#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <thread>

namespace isokern::python {

/// Python ends a daemon thread that asks for the GIL during shutdown by unwinding it, which would abort in a
/// destructor.
template <class Work>
void park_if_ended(const Work& work) {
  try {
    work();
  } catch (...) {
    // What unwinds an ended thread is no C++ exception.
    if (std::current_exception()) throw;
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

template <class Work>
void with_gil_on_any_thread(const Work& work) {
  park_if_ended([&] {
    const PyGILState_STATE earlier = PyGILState_Ensure();
    work();
    PyGILState_Release(earlier);
  });
}

/// Releases the GIL while it lives. Unlike nanobind's guard it is safe in a daemon thread.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ~ReleasedGil() {
    park_if_ended([this] { PyEval_RestoreThread(state_); });
  }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  /// Runs `work` with the GIL, on the thread that released it.
  template <class Work>
  void with_gil(const Work& work) const {
    struct Release {
      ~Release() { PyEval_SaveThread(); }
    };
    park_if_ended([this] { PyEval_RestoreThread(state_); });
    const Release afterwards;
    park_if_ended(work);
  }

 private:
  PyThreadState* state_;
};

}  // namespace isokern::python
