#include "solvers/monitor.hpp"

#include <algorithm>
#include <utility>

namespace mixlet {

template <class T>
Monitor<T>::Monitor(std::span<T> weights, Options options)
    : weights_(weights), options_(std::move(options)) {
  if (options_.validation) validate();  // the starting weights compete too
}

template <class T>
double Monitor<T>::validate() {
  const double error = options_.validation->evaluate(weights_, {}).error;
  if (error < best_error_) {
    best_error_ = error;
    best_iteration_ = std::ssize(history_);
    best_weights_.assign(weights_.begin(), weights_.end());
  }
  return error;
}

template <class T>
std::optional<StopReason> Monitor<T>::record(Iteration iteration) {
  Iteration& line = history_.emplace_back(iteration);
  const Index number = std::ssize(history_);
  if (options_.validation) line.validation_error = validate();
  if (options_.callback && options_.callback(number, line)) return StopReason::callback;
  if (number >= options_.max_iter) return StopReason::max_iter;
  if (options_.validation && number - best_iteration_ >= options_.patience) {
    return StopReason::early_stopping;
  }
  return std::nullopt;
}

template <class T>
Index Monitor<T>::keep_best() {
  if (best_weights_.empty()) return std::ssize(history_);
  std::ranges::copy(best_weights_, weights_.begin());
  return best_iteration_;
}

template class Monitor<float>;
template class Monitor<double>;

}  // namespace mixlet
