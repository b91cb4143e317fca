// Letting go of the GIL, and taking it back, on threads that may outlive the interpreter.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace mixlet::bindings {

// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its
// stack, which aborts the process in C++ frames. This parks the thread instead, as 3.14 does.
struct ParkAtShutdown {
  // Set when the GIL is let go. The thread that shuts Python down may call in too, and must go on.
  static inline thread_local bool python_was_running = false;

  ~ParkAtShutdown() {
    while (python_was_running && !Py_IsInitialized())
      std::this_thread::sleep_for(std::chrono::hours(1));
  }
};

// Not inlined, since a destructor that calls it would be spared the clean-up that parks the thread.
PYBIND11_NOINLINE void take_gil(PyThreadState* state) {
  const ParkAtShutdown park;
  PyEval_RestoreThread(state);
}

class ReleasedGil {
 public:
  ReleasedGil() {
    ParkAtShutdown::python_was_running = Py_IsInitialized();
    state_ = PyEval_SaveThread();
  }
  ~ReleasedGil() { take_gil(state_); }
  ReleasedGil(const ReleasedGil&) = delete;

 private:
  PyThreadState* state_;
};

// For Python code that runs within a ReleasedGil, on the same thread.
class HeldGil {
 public:
  HeldGil() { take_gil(PyGILState_GetThisThreadState()); }
  ~HeldGil() {
    ParkAtShutdown{};
    PyEval_SaveThread();
  }
  HeldGil(const HeldGil&) = delete;
};

}  // namespace mixlet::bindings
