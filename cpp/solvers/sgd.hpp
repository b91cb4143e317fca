// Stochastic gradient descent (PRML 5.43).
#pragma once

#include "solvers/batching.hpp"
#include "solvers/monitor.hpp"
#include "solvers/objective.hpp"

namespace mixlet {

struct SgdOptions {
  Batching batching;
  double learning_rate;
};

template <class T>
StopReason minimize(const SgdOptions& options, RowObjective<T>& objective, Monitor<T>& monitor);

}  // namespace mixlet
