// The process's worker threads.
//
// The calling thread works too, and tasks are claimed rather than dealt out, so a worker that the
// system has not scheduled holds nobody up. That is the reason for not using OpenMP, whose barrier
// waits for every thread and whose pool does not survive fork.
#pragma once

#include <atomic>

#include "runtime/function_ref.hpp"
#include "runtime/index.hpp"

namespace mixlet {

// Runs task(0) ... task(n_tasks - 1) on at most n_threads threads, with denormals flushed, and
// rethrows the first exception. While another thread has the team, the caller works alone.
void parallel_for(Index n_tasks, int n_threads, FunctionRef<void(Index)> task);

// Says that this thread is at work. Other callers then count it among their n_threads, so that jobs
// which run side by side leave the team alone until one of them ends.
class AtWork {
 public:
  AtWork();
  ~AtWork();
  AtWork(const AtWork&) = delete;

 private:
  std::atomic<int>* count_;  // null if this thread was counted already
};

}  // namespace mixlet
