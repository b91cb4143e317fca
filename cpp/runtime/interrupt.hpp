// Cancellation of long computations. Loops call check_interrupt(); whoever started the work says,
// through an InterruptScope, what that asks, and cancels by throwing.
#pragma once

#include <chrono>
#include <functional>

namespace mixlet {

class InterruptScope {
 public:
  // `poll` runs on this thread, at most once in each period.
  explicit InterruptScope(std::function<void()> poll);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  friend void check_interrupt();
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds period{25};

  std::function<void()> poll_;
  Clock::time_point due_;
  InterruptScope* outer_;
};

// Costs one reading of the clock.
void check_interrupt();

}  // namespace mixlet
