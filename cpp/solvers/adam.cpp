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
    require(0 <= options.n_sparse && options.n_sparse <= weights_.size(), "no such weight");
    for (const Index i : options.undecayed) {
      require(0 <= i && i < decay_.size(), "no such weight");
      decay_[i] = 0;
    }
  }

  Vector<T>& weights() { return weights_; }
  const Vector<T>& result() const { return options_.averaging > 0 ? average_ : weights_; }

  void step(Vector<T>& gradient, double factor) {
    const Index n = options_.n_sparse;
    gradient.head(n) += static_cast<T>(options_.lasso / factor) * weights_.head(n).cwiseSign();
    const double rate = learning_rate();
    step_ += 1;
    // The corrections for starting the means at zero are folded into three numbers.
    const double root = std::sqrt(1 - (beta2_power_ *= options_.beta2));
    const auto gain = static_cast<T>(rate * root / (1 - (beta1_power_ *= beta1)));
    const auto share =
        static_cast<T>((1 - options_.averaging) / (1 - (averaging_power_ *= options_.averaging)));
    const auto scale = static_cast<T>(clipped(factor, gradient));
    const auto floor = static_cast<T>(epsilon * root), pull = static_cast<T>(rate);

    update({gain, share, scale, floor, pull, static_cast<T>(1 - options_.beta2)}, weights_.size(),
           gradient.data(), decay_.data(), mean_.data(), mean_square_.data(), weights_.data(),
           average_.data());
  }

 private:
  static constexpr double beta1 = 0.9, epsilon = 1e-8;

  struct Step {
    T gain, share, scale, floor, pull, forgetting;
  };

  // One loop, so that the other arithmetic hides behind the slow root and division. Compilers heed
  // __restrict only on arguments.
  static void update(const Step step, Index n, const T* __restrict g, const T* __restrict decay,
                     T* __restrict m, T* __restrict v, T* __restrict w, T* __restrict average) {
    for (Index i = 0; i < n; ++i) {
      const T slope = step.scale * g[i];
      m[i] += T(1 - beta1) * (slope - m[i]);
      v[i] += step.forgetting * (slope * slope - v[i]);
      w[i] -= step.gain * m[i] / (std::sqrt(v[i]) + step.floor) + step.pull * decay[i] * w[i];
      average[i] += step.share * (w[i] - average[i]);
    }
  }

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
