#include "runtime/interrupt.hpp"

#include <utility>

#include "runtime/denormals.hpp"

namespace mixlet {
namespace {

thread_local InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<void()> poll)
    : poll_(std::move(poll)), due_(Clock::now() + period), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

void check_interrupt() {
  InterruptScope* scope = innermost;
  if (scope == nullptr || InterruptScope::Clock::now() < scope->due_) return;
  const DenormalMode callers_code(DenormalMode::keep);
  scope->poll_();
  scope->due_ = InterruptScope::Clock::now() + InterruptScope::period;
}

}  // namespace mixlet
