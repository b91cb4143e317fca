#include "solvers/scg.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/interrupt.hpp"
#include "runtime/math/vector.hpp"
#include "runtime/require.hpp"

namespace mixlet {
namespace {

// The direction is kept at unit length in the formulas: Moller's delta / |p|^2 is `curvature`, and
// his mu / |p| is `descent`. Products are summed in double, where a float's square cannot overflow.
template <class T>
class ScaledConjugateGradients {
 public:
  ScaledConjugateGradients(const ScgOptions& options, Objective<T>& objective, std::span<T> weights)
      : options_(options),
        objective_(objective),
        weights_(as_vector(weights)),
        gradient_(weights_.size()),
        trial_(weights_),
        trial_gradient_(weights_.size()) {
    value_ = evaluate_trial();
    require(std::isfinite(value_.total()),
            "the error or its gradient is not finite at the starting weights; standardise the data "
            "or start from smaller weights");
    gradient_ = trial_gradient_;
    restart();
  }

  StopReason run(Monitor<T>& monitor) {
    if (monitor.max_iter() == 0) return StopReason::max_iter;
    while (gradient_.template lpNorm<Eigen::Infinity>() > options_.gradient_tolerance) {
      check_interrupt();
      if (direction_is_new_) measure_curvature();
      const double step = descent_ / (curvature_ + damping_);
      move_trial(step);
      if (trial_ == weights_ || !std::isfinite(damping_)) {
        if (n_steps_since_restart_ == 0)
          return is_at_minimum() ? StopReason::converged : StopReason::stalled;
        restart();
        continue;
      }

      const Value trial_value = evaluate_trial();
      const double ratio = (value_.total() - trial_value.total()) / (step * descent_ / 2);
      adjust_damping(ratio);
      if (ratio >= 0) accept(trial_value);
      if (const auto reason = monitor.record({value_.error, value_.penalty, ratio})) return *reason;
    }
    return StopReason::converged;
  }

 private:
  static constexpr double epsilon = std::numeric_limits<T>::epsilon();

  template <class A, class B>
  static double dot(const A& a, const B& b) {
    return a.template cast<double>().dot(b.template cast<double>());
  }

  void move_trial(double distance) {
    trial_ = weights_ + static_cast<T>(distance / length_) * direction_;
  }

  // Anything non-finite counts as an infinite error, so that such a step is never accepted.
  Value evaluate_trial() {
    constexpr Value infinite{std::numeric_limits<double>::infinity(), 0};
    if (!trial_.allFinite()) return infinite;
    const Value value = objective_.evaluate(as_span(trial_), as_span(trial_gradient_));
    return std::isfinite(value.total()) && trial_gradient_.allFinite() ? value : infinite;
  }

  // Steps 2 to 4: the second derivative along the direction, from a difference of gradients.
  void measure_curvature() {
    // Moller's 1e-4 would be lost in rounding next to large weights, and soon in float.
    const double largest_weight = weights_.template lpNorm<Eigen::Infinity>();
    const double probe = std::max(1e-4, std::sqrt(epsilon) * (1 + largest_weight));
    move_trial(probe);
    curvature_ = std::isfinite(evaluate_trial().total())
                     ? dot(direction_, trial_gradient_ - gradient_) / (probe * length_)
                     : descent_ / probe;
    if (curvature_ + damping_ <= 0) damping_ = -2 * curvature_;
    direction_is_new_ = false;
  }

  // Steps 7 and 8: trust the quadratic model more or less, by how well it predicted the fall.
  void adjust_damping(double ratio) {
    if (ratio >= 0.75) {
      damping_ = std::max(damping_ / 4, std::numeric_limits<double>::min());
    } else if (!(ratio >= 0.25)) {
      // The paper's factor is unbounded, and one overflow would then end all progress.
      damping_ += (curvature_ + damping_) * (ratio > -9 ? 1 - ratio : 10);
    }
  }

  // Step 7: move, and choose the next conjugate direction.
  void accept(const Value& trial_value) {
    const double beta = dot(trial_gradient_, trial_gradient_ - gradient_) / (descent_ * length_);
    weights_ = trial_;
    value_ = trial_value;
    gradient_.swap(trial_gradient_);
    if (++n_steps_since_restart_ >= options_.restart_every) return restart();
    direction_ = static_cast<T>(beta) * direction_ - gradient_;
    measure_direction();
    if (!(descent_ > 0)) restart();
  }

  void restart() {
    direction_ = -gradient_;
    n_steps_since_restart_ = 0;
    measure_direction();
  }

  void measure_direction() {
    length_ = std::sqrt(dot(direction_, direction_));
    descent_ = -dot(direction_, gradient_) / length_;
    direction_is_new_ = true;
  }

  // Whether even the undamped step down the gradient would gain next to nothing.
  bool is_at_minimum() const {
    const double step = descent_ / std::abs(curvature_);
    return step * descent_ <= std::sqrt(epsilon) * std::abs(value_.total()) ||
           step <= std::sqrt(epsilon * dot(weights_, weights_));
  }

  ScgOptions options_;
  Objective<T>& objective_;
  Eigen::Map<Vector<T>> weights_;
  Vector<T> gradient_, direction_, trial_, trial_gradient_;
  Value value_;  // at the last accepted weights
  double length_ = 0, descent_ = 0, curvature_ = 0;
  double damping_ = 1e-6;  // lambda
  bool direction_is_new_ = true;
  Index n_steps_since_restart_ = 0;
};

}  // namespace

template <class T>
StopReason minimize(const ScgOptions& options, Objective<T>& objective, Monitor<T>& monitor) {
  return ScaledConjugateGradients<T>(options, objective, monitor.weights()).run(monitor);
}

template StopReason minimize(const ScgOptions&, Objective<float>&, Monitor<float>&);
template StopReason minimize(const ScgOptions&, Objective<double>&, Monitor<double>&);

}  // namespace mixlet
