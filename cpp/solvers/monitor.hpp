// What every solver does between iterations: keep the history, watch the validation error, and
// call back.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "solvers/objective.hpp"

namespace mixlet {

enum class StopReason { max_iter, converged, stalled, diverged, early_stopping, callback };

// One line of the history. NaN stands for what does not apply.
struct Iteration {
  double error;
  double penalty;
  double comparison_ratio = std::numeric_limits<double>::quiet_NaN();
  double validation_error = std::numeric_limits<double>::quiet_NaN();
};

template <class T>
class Monitor {
 public:
  struct Options {
    Index max_iter = 0;
    Objective<T>* validation = nullptr;
    Index patience = 0;  // iterations to go on for after the best validation error
    // Takes the iteration's number, from 1, and returns whether to stop.
    std::function<bool(Index, const Iteration&)> callback;
  };

  // The solver keeps the last accepted weights in `weights`, so they outlive any exception.
  Monitor(std::span<T> weights, Options options);

  std::span<T> weights() const { return weights_; }
  Index max_iter() const { return options_.max_iter; }
  const std::vector<Iteration>& history() const { return history_; }

  // Ends an iteration, and says whether to stop.
  std::optional<StopReason> record(Iteration iteration);

  // With validation, goes back to the weights that did best. Returns the iteration now in place.
  Index keep_best();

 private:
  double validate();

  std::span<T> weights_;
  Options options_;
  std::vector<Iteration> history_;
  std::vector<T> best_weights_;
  double best_error_ = std::numeric_limits<double>::infinity();
  Index best_iteration_ = 0;
};

}  // namespace mixlet
