// The negative log-likelihood of a mixture of spherical Gaussians (PRML 5.153), in log space.
//
// The outputs are K logits, K log scales, then the means, target by target.
#include <limits>

#include "losses/formula.hpp"
#include "losses/softmax.hpp"

namespace mixlet {
namespace {

class MixtureNLL {
 public:
  explicit MixtureNLL(const LossSpec& spec)
      : K(spec.count("n_components")),
        L(spec.count("n_targets")),
        min_scale_(spec.number("min_scale")) {}

  LossShape shape() const { return {.n_outputs = K * (2 + L), .target_width = L, .n_scratch = K}; }

  template <class V>
  V error(const Row<V>& row) const {
    const V* logits = row.outputs;
    V* posteriors = row.scratch;
    for (Index k = 0; k < K; ++k) posteriors[k] = logits[k] + log_density(row, k);
    const auto prior = softmax(logits, K, row.deltas);
    const auto joint = softmax(posteriors, K, posteriors);  // (5.154)

    for (Index k = 0; k < K; ++k) {
      const V gamma = posteriors[k];
      row.deltas[k] -= gamma;  // (5.155)
      // A component that is too far away to matter may have infinite deltas.
      const auto is_idle = gamma == 0.0;
      for (Index i = K + k; i < K * (2 + L); i += K) {
        row.deltas[i] = select(is_idle, V(0.0), gamma * row.deltas[i]);
      }
    }
    return (prior.shift - joint.shift) + log(prior.sum / joint.sum) + L * half_log_two_pi;
  }

  template <class V>
  void activate(V* outputs) const {
    softmax(outputs, K, outputs);
    for (Index k = K; k < 2 * K; ++k) outputs[k] = min_scale_ + exp(tame(outputs[k]));
  }

 private:
  // Keeps exp(x) and exp(-x) finite.
  template <class V>
  static V tame(V x) {
    constexpr double limit = 0.68 * std::numeric_limits<typename V::Scalar>::max_exponent;
    return min(max(x, V(-limit)), V(limit));
  }

  template <class V>
  struct Scale {
    V log, inverse;
    V slope;  // of `log`, by the output
  };

  // sigma = min_scale + exp(output)
  template <class V>
  MIXLET_INLINE Scale<V> scale(V output) const {
    const V tamed = tame(output);
    if (min_scale_ == 0) return {output, exp(-tamed), 1.0};
    const V excess = exp(tamed);
    const V sigma = min_scale_ + excess;
    const V inverse = 1.0 / sigma;
    return {log(sigma) + max(output - tamed, V(0.0)), inverse, excess * inverse};
  }

  // Returns component k's log-density, up to a constant, and writes the deltas of its negative.
  template <class V>
  MIXLET_INLINE V log_density(const Row<V>& row, Index k) const {
    const Scale<V> sigma = scale(row.outputs[K + k]);
    V distance = 0.0;
    for (Index l = 0; l < L; ++l) {
      const Index mean = K * (2 + l) + k;
      const V z = (row.outputs[mean] - row.targets[l]) * sigma.inverse;
      distance += z * z;
      row.deltas[mean] = z * sigma.inverse;  // (5.156)
    }
    const double n_targets = static_cast<double>(L);
    row.deltas[K + k] =
        (n_targets - distance) * sigma.slope;  // (5.157), as corrected in later printings
    return -0.5 * distance - n_targets * sigma.log;
  }

  Index K, L;  // components and targets
  double min_scale_;
};

const bool registered = register_loss<MixtureNLL>("MixtureNLL");

}  // namespace
}  // namespace mixlet
