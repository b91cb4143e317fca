#include "runtime/team.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif
#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#endif

#include "runtime/denormals.hpp"
#include "runtime/interrupt.hpp"

namespace mixlet {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Long enough to bridge the gap between two evaluations of a solver, since waking takes ~50 us.
constexpr auto spin_time = 200us;

void relax() {
#if defined(__x86_64__) || defined(_M_X64)
  _mm_pause();
#endif
}

// Returns whether `ready` came true within the spin time.
bool spin_until(FunctionRef<bool()> ready) {
  const auto deadline = Clock::now() + spin_time;
  while (true) {
    for (int i = 0; i < 50; ++i) {  // a system call would be slow to notice
      if (ready()) return true;
      relax();
    }
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();  // the thread that is awaited may be on this very core
  }
}

class Team {
 public:
  std::atomic<int> n_at_work = 0;

  bool try_run(Index n_tasks, int n_helpers, FunctionRef<void(Index)> task) {
    if (busy_.exchange(true)) return false;
    hire(n_helpers);
    task_ = &task;
    n_tasks_ = n_tasks;
    n_helpers_ = n_helpers;
    failed_ = false;
    unfinished_ = n_tasks;
    unclaimed_ = n_tasks;  // publishes the job
    if (n_asleep_ > 0) notify(work_posted_);

    while (run_one_task()) {
    }
    wait_for_helpers();

    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    busy_ = false;
    if (failure) std::rethrow_exception(failure);
    return true;
  }

 private:
  struct Cancelled {};

  void hire(int n_helpers) {
    try {
      for (; n_workers_ < n_helpers; ++n_workers_) {
        std::thread(&Team::work, this, n_workers_).detach();
      }
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that exist will claim every task.
    }
  }

  void work(int rank) {
    const InterruptScope cancellation([this] {
      if (failed_) throw Cancelled{};
    });
    const auto wanted = [this, rank] { return unclaimed_ > 0 && rank < n_helpers_; };
    while (true) {
      if (!spin_until(wanted)) {
        std::unique_lock lock(mutex_);
        ++n_asleep_;
        work_posted_.wait(lock, wanted);
        --n_asleep_;
      }
      run_one_task();
    }
  }

  // The job cannot end while a claimed task is unfinished, so it is safe to read after a claim.
  bool run_one_task() {
    Index left = unclaimed_;
    do {
      if (left == 0) return false;
    } while (!unclaimed_.compare_exchange_weak(left, left - 1));
    unless_failed([&] {
      const DenormalMode mode(DenormalMode::flush);
      (*task_)(n_tasks_ - left);
    });
    if (--unfinished_ == 0 && caller_asleep_) notify(work_done_);
    return true;
  }

  // Sleeping frees this core for a helper that lost its own in the middle of a task.
  void wait_for_helpers() {
    const auto done = [this] { return unfinished_ == 0; };
    if (spin_until(done)) return;
    caller_asleep_ = true;
    while (!done()) {
      unless_failed([] { check_interrupt(); });
      std::unique_lock lock(mutex_);
      work_done_.wait_for(lock, 10ms, done);
    }
    caller_asleep_ = false;
  }

  void unless_failed(FunctionRef<void()> action) {
    if (failed_) return;
    try {
      action();
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  void notify(std::condition_variable& event) {
    // Taking the lock rules out a sleeper that has tested its condition but is not yet waiting.
    mutex_.lock();
    mutex_.unlock();
    event.notify_all();
  }

  std::atomic<bool> busy_ = false;
  int n_workers_ = 0;

  const FunctionRef<void(Index)>* task_ = nullptr;
  Index n_tasks_ = 0;
  std::atomic<int> n_helpers_ = 0;
  std::atomic<Index> unclaimed_ = 0;
  std::atomic<Index> unfinished_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::condition_variable work_done_;
  std::atomic<int> n_asleep_ = 0;
  std::atomic<bool> caller_asleep_ = false;
};

// Never destroyed, since its threads live as long as the process. A forked child has none of them,
// and perhaps a locked mutex, so it abandons the parent's team and starts its own.
Team* team = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { team = new Team; });
#endif
  return new Team;
}();

thread_local bool is_at_work = false;

}  // namespace

AtWork::AtWork() : count_(std::exchange(is_at_work, true) ? nullptr : &team->n_at_work) {
  if (count_) ++*count_;
}

AtWork::~AtWork() {
  if (!count_) return;
  --*count_;
  is_at_work = false;
}

void parallel_for(Index n_tasks, int n_threads, FunctionRef<void(Index)> task) {
  const int n_others = std::max(0, team->n_at_work - is_at_work);
  const int n_helpers = static_cast<int>(std::min<Index>(n_tasks, Index{n_threads} - n_others) - 1);
  if (n_helpers > 0 && team->try_run(n_tasks, n_helpers, task)) return;
  const DenormalMode mode(DenormalMode::flush);
  for (Index i = 0; i < n_tasks; ++i) task(i);
}

}  // namespace mixlet
