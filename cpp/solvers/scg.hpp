// Scaled conjugate gradients: M. F. Moller, Neural Networks 6 (1993), 525-533.
#pragma once

#include "solvers/monitor.hpp"
#include "solvers/objective.hpp"

namespace mixlet {

struct ScgOptions {
  Index restart_every;        // accepted steps between returns to steepest descent
  double gradient_tolerance;  // converged when no entry of the gradient is larger
};

template <class T>
StopReason minimize(const ScgOptions& options, Objective<T>& objective, Monitor<T>& monitor);

}  // namespace mixlet
