// The likelihood alone neglects the mean wherever it can blame the noise. This adds, `anchor` times
// over, the negative log-likelihood of one Gaussian about the mixture's mean. Its log scales are L
// more outputs, at the end. An interval counts as its middle. For counts, Poisson's deviance takes
// the place of the squared error. Other targets must have normal kernels on y itself.
#include "losses/mixture_nll.hpp"

namespace mixlet {
namespace {

class AnchoredNLL : public MixtureNLL {
 public:
  explicit AnchoredNLL(const LossSpec& spec) : MixtureNLL(spec), anchor_(spec.number("anchor")) {}

  LossShape shape() const {
    LossShape shape = MixtureNLL::shape();
    shape.n_outputs += L;
    shape.n_scratch += L + 3 * K;
    return shape;
  }

  template <class V>
  V error(const Row<V>& row) const {
    V *const priors = row.scratch, *const middles = priors + K + 2 * L;
    V *const means = middles + L, *const by_center = means + K, *const by_scale = by_center + K;
    for (Index l = 0; l < L; ++l) {
      const bool has_ends = row.upper_targets && !targets_[l].is_count();
      middles[l] = 0.5 * (row.targets[l] + (has_ends ? row.upper_targets : row.targets)[l]);
    }
    V sum = MixtureNLL::error(row);
    for (Index k = 0; k < K; ++k) priors[k] += row.deltas[k];  // it held the posteriors
    for (Index l = 0; l < L; ++l) {
      const Index centers = means_ + l * K;
      const Index scales = K + (covariance_ == Covariance::spherical ? 0 : l * K);
      const bool is_count = targets_[l].is_count();
      V mean = 0.0;
      for (Index k = 0; k < K; ++k) {
        Mean<V> part{row.outputs[centers + k], 1.0, 0.0};
        if (is_count) {
          const V rate = exp(clamp(part.value + row.targets[L + l], V(-40.0), V(40.0)));
          part = {rate, rate, 0.0};
        } else if (!targets_[l].is_normal()) {
          const Scale<V> sigma = scale(row.outputs[scales + k], l);
          part = normal_mean(targets_[l], part.value, sigma);
          part.by_log_scale *= sigma.slope;
        }
        means[k] = part.value, by_center[k] = part.by_center, by_scale[k] = part.by_log_scale;
        mean += priors[k] * means[k];
      }
      const auto is_known = max(middles[l], -middles[l]) < infinity;
      const V log_scale = row.outputs[n_outputs_ + l], precision = exp(-2.0 * log_scale);
      const V y = select(is_known, middles[l], mean), miss = mean - y;
      const V deviance = is_count ? 2.0 * (miss + y * log(max(y, V(1e-9)) / mean)) : miss * miss;
      const V by_mean = anchor_ * precision * (is_count ? miss / mean : miss);
      sum += anchor_ * select(is_known, 0.5 * precision * deviance + log_scale, V(0.0));
      row.deltas[n_outputs_ + l] = anchor_ * select(is_known, 1.0 - precision * deviance, V(0.0));
      for (Index k = 0; k < K; ++k) {
        const V pull = by_mean * priors[k];
        row.deltas[k] += pull * (means[k] - mean);
        row.deltas[centers + k] += pull * by_center[k];
        row.deltas[scales + k] += pull * by_scale[k];
      }
    }
    return sum;
  }

  // It is for stochastic solvers, and has no stand-in for its curvature.
  void fisher() const = delete;

 private:
  double anchor_;
};

const bool registered = register_loss<AnchoredNLL>("AnchoredNLL");

}  // namespace
}  // namespace mixlet
