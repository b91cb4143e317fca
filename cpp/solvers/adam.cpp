#include "solvers/adam.hpp"

#include <numbers>

#include "solvers/epochs.hpp"

namespace mixlet {
namespace {

template <class T>
class Adam {
 public:
  Adam(const AdamOptions& options, std::span<T> start, double n_steps)
      : options_(options),
        n_steps_(n_steps),
        weights_(as_vector(start)),
        average_(weights_),
        mean_(Vector<T>::Zero(weights_.size())),
        mean_square_(mean_),
        decay_(Vector<T>::Constant(weights_.size(), static_cast<T>(options.decoupled_decay))) {
    for (const Index i : options.undecayed) {
      require(0 <= i && i < decay_.size(), "no such weight");
      decay_[i] = 0;
    }
  }

  Vector<T>& weights() { return weights_; }
  const Vector<T>& result() const { return options_.averaging > 0 ? average_ : weights_; }

  void step(const Vector<T>& gradient, double factor) {
    const double rate = learning_rate();
    step_ += 1;
    // The corrections for starting the means at zero are folded into three numbers.
    const double root = std::sqrt(1 - (beta2_power_ *= beta2));
    const auto gain = static_cast<T>(rate * root / (1 - (beta1_power_ *= beta1)));
    const auto share =
        static_cast<T>((1 - options_.averaging) / (1 - (averaging_power_ *= options_.averaging)));
    const auto scale = static_cast<T>(clipped(factor, gradient));
    const auto floor = static_cast<T>(epsilon * root), pull = static_cast<T>(rate);

    // One loop, so that the other arithmetic hides behind the slow root and division.
    const T* __restrict g = gradient.data();
    const T* __restrict decay = decay_.data();
    T* __restrict m = mean_.data();
    T* __restrict v = mean_square_.data();
    T* __restrict w = weights_.data();
    T* __restrict average = average_.data();
    const Index n = weights_.size();
#pragma GCC ivdep
    for (Index i = 0; i < n; ++i) {
      const T slope = scale * g[i];
      m[i] += T(1 - beta1) * (slope - m[i]);
      v[i] += T(1 - beta2) * (slope * slope - v[i]);
      w[i] -= gain * m[i] / (std::sqrt(v[i]) + floor) + pull * decay[i] * w[i];
      average[i] += share * (w[i] - average[i]);
    }
  }

 private:
  static constexpr double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8;

  double learning_rate() const {
    const double warmup_steps = std::floor(options_.warmup * n_steps_);
    if (step_ < warmup_steps) return options_.learning_rate * (step_ + 1) / warmup_steps;
    if (!options_.cosine) return options_.learning_rate;
    const double progress = (step_ - warmup_steps) / (n_steps_ - warmup_steps);
    return options_.learning_rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
  }

  // Reduces the factor until factor * gradient is no longer than allowed.
  double clipped(double factor, const Vector<T>& gradient) const {
    if (std::isinf(options_.clip_norm)) return factor;
    const double norm = gradient.norm();  // infinite on overflow, which drops the batch
    return std::min(factor, options_.clip_norm / norm);
  }

  const AdamOptions& options_;
  double n_steps_;
  double step_ = 0, beta1_power_ = 1, beta2_power_ = 1, averaging_power_ = 1;
  Vector<T> weights_, average_, mean_, mean_square_, decay_;
};

}  // namespace

template <class T>
StopReason minimize(const AdamOptions& options, RowObjective<T>& objective, Monitor<T>& monitor) {
  const double n_batches =
      std::ceil(static_cast<double>(objective.n_rows()) / options.batching.batch_size);
  Adam<T> rule(options, monitor.weights(), n_batches * monitor.max_iter());
  return run_epochs(options.batching, rule, objective, monitor);
}

template StopReason minimize(const AdamOptions&, RowObjective<float>&, Monitor<float>&);
template StopReason minimize(const AdamOptions&, RowObjective<double>&, Monitor<double>&);

}  // namespace mixlet
