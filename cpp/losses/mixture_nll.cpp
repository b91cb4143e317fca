// The negative log-likelihood of a Gaussian mixture (PRML 5.153), in log space.
//
// The outputs come in groups of K, one number for each component: the logits; the log scales, one
// group or one for each target; the means, target by target; and for full covariance the couplings
// a[i][j], j < i, row by row. With residuals r = mean - target, the standardised residual is
//
//   z[i] = (r[i] + sum over j < i of a[i][j] r[j]) / scale[i].
//
// That is a triangular factor of the precision, so nothing is ever factorised. scale[i] is the
// spread of target i given those before it, and a floor under it bounds the likelihood.
#include <limits>

#include "losses/formula.hpp"
#include "losses/softmax.hpp"
#include "runtime/normal.hpp"

namespace mixlet {
namespace {

enum class Covariance { spherical, diag, full };

class MixtureNLL {
 public:
  explicit MixtureNLL(const LossSpec& spec)
      : K(spec.count("n_components")),
        L(spec.count("n_targets")),
        covariance_(static_cast<Covariance>(spec.choice("covariance", 3))),
        min_scales_(spec.numbers("min_scale", L)),
        means_(K * (covariance_ == Covariance::spherical ? 2 : 1 + L)),
        couplings_(means_ + K * L),
        n_outputs_(couplings_ + (covariance_ == Covariance::full ? K * (L * (L - 1) / 2) : 0)) {}

  LossShape shape() const {
    return {.n_outputs = n_outputs_, .target_width = L, .n_scratch = K + 2 * L};
  }

  template <class V>
  V error(const Row<V>& row) const {
    const V* logits = row.outputs;
    V* posteriors = row.scratch;
    for (Index k = 0; k < K; ++k) {
      posteriors[k] = logits[k] + (covariance_ == Covariance::spherical ? spherical(row, k)
                                                                        : elliptical(row, k));
    }
    const auto prior = softmax(logits, K, row.deltas);
    const auto joint = softmax(posteriors, K, posteriors);  // (5.154)

    for (Index k = 0; k < K; ++k) {
      row.deltas[k] -= posteriors[k];  // (5.155)
      weigh_deltas(row, k, posteriors[k]);
    }
    return (prior.shift - joint.shift) + log(prior.sum / joint.sum) + L * half_log_two_pi;
  }

  // The mixing coefficients' Fisher information, and each component's times its responsibility.
  template <class V>
  void fisher(const Row<V>& row, const V* tangents) const {
    error(row);
    const V* posteriors = row.scratch;
    V* priors = row.deltas;
    softmax(row.outputs, K, priors);
    V mean = 0.0;
    for (Index k = 0; k < K; ++k) mean += priors[k] * tangents[k];
    for (Index k = 0; k < K; ++k) {
      row.deltas[k] = priors[k] * (tangents[k] - mean);
      component_fisher(row, tangents, k);
      weigh_deltas(row, k, posteriors[k]);
    }
  }

  template <class V>
  void activate(V* outputs) const {
    softmax(outputs, K, outputs);
    for (Index i = K; i < means_; ++i) outputs[i] = min_scales_[i / K - 1] + exp(tame(outputs[i]));
  }

 private:
  template <class V>
  MIXLET_INLINE void weigh_deltas(const Row<V>& row, Index k, V gamma) const {
    // A component that is too far away to matter may have infinite deltas.
    const auto is_idle = gamma == 0.0;
    for (Index i = K + k; i < n_outputs_; i += K) {
      row.deltas[i] = select(is_idle, V(0.0), gamma * row.deltas[i]);
    }
  }

  // Keeps exp(x) and exp(-x) finite.
  template <class V>
  static V tame(V x) {
    constexpr double limit = 0.68 * std::numeric_limits<typename V::Scalar>::max_exponent;
    return clamp(x, V(-limit), V(limit));
  }

  template <class V>
  struct Scale {
    V log, inverse;
    V slope;  // of `log`, by the output
  };

  // sigma = min_scale + exp(output)
  template <class V>
  MIXLET_INLINE Scale<V> scale(V output, Index target) const {
    const double min_scale = min_scales_[target];
    const V tamed = tame(output);
    if (min_scale == 0) return {output, exp(-tamed), 1.0};
    const V excess = exp(tamed);
    const V sigma = min_scale + excess;
    const V inverse = 1.0 / sigma;
    return {log(sigma) + max(output - tamed, V(0.0)), inverse, excess * inverse};
  }

  // These return component k's log-density, up to a constant, and write the deltas of its negative.

  template <class V>
  MIXLET_INLINE V spherical(const Row<V>& row, Index k) const {
    const Scale<V> sigma = scale(row.outputs[K + k], 0);
    V distance = 0.0;
    for (Index l = 0; l < L; ++l) {
      const Index mean = means_ + l * K + k;
      const V z = (row.outputs[mean] - row.targets[l]) * sigma.inverse;
      distance += z * z;
      row.deltas[mean] = z * sigma.inverse;  // (5.156)
    }
    const double n_targets = static_cast<double>(L);
    row.deltas[K + k] =
        (n_targets - distance) * sigma.slope;  // (5.157), as later printings have it
    return -0.5 * distance - n_targets * sigma.log;
  }

  template <class V>
  V elliptical(const Row<V>& row, Index k) const {
    V* const residuals = row.scratch + K;
    V log_density = 0.0;
    Index couplings = couplings_ + k;
    for (Index i = 0; i < L; ++i) {
      const Index n_couplings = covariance_ == Covariance::full ? i : 0;
      V innovation = residuals[i] = row.outputs[means_ + i * K + k] - row.targets[i];
      for (Index j = 0; j < n_couplings; ++j)
        innovation += row.outputs[couplings + j * K] * residuals[j];
      const Scale<V> sigma = scale(row.outputs[K + i * K + k], i);
      const V z = innovation * sigma.inverse;
      log_density -= 0.5 * z * z + sigma.log;

      const V by_innovation = z * sigma.inverse;
      row.deltas[K + i * K + k] = (1.0 - z * z) * sigma.slope;
      row.deltas[means_ + i * K + k] = by_innovation;
      for (Index j = 0; j < n_couplings; ++j, couplings += K) {
        row.deltas[couplings] = by_innovation * residuals[j];
        row.deltas[means_ + j * K + k] += by_innovation * row.outputs[couplings];
      }
    }
    return log_density;
  }

  // With A the unit triangular matrix of couplings and D the scales, the blocks are A' D^-2 A for
  // the means, 2 for a log scale, and the covariance over scale[i]^2 for row i of the couplings.
  template <class V>
  void component_fisher(const Row<V>& row, const V* tangents, Index k) const {
    const auto mean = [&](Index i) { return means_ + i * K + k; };
    const auto coupling = [&](Index i, Index j) {
      return couplings_ + (i * (i - 1) / 2 + j) * K + k;
    };
    const auto a = [&](Index i, Index j) { return row.outputs[coupling(i, j)]; };
    const bool is_shared = covariance_ == Covariance::spherical;
    V* const precisions = row.scratch + K;
    V* const x = precisions + L;
    for (Index i = 0; i < L; ++i) {
      const Index n = covariance_ == Covariance::full ? i : 0,
                  log_scale = K + (is_shared ? 0 : i * K) + k;
      const Scale<V> sigma = scale(row.outputs[log_scale], i);
      precisions[i] = square(sigma.inverse);
      row.deltas[log_scale] =
          (is_shared ? 2.0 * L : 2.0) * square(sigma.slope) * tangents[log_scale];

      V pull = tangents[mean(i)];
      for (Index j = 0; j < n; ++j) pull += a(i, j) * tangents[mean(j)];
      row.deltas[mean(i)] = pull *= precisions[i];
      for (Index j = 0; j < n; ++j) row.deltas[mean(j)] += a(i, j) * pull;

      // The covariance is A^-1 D^2 A^-T: two triangular solves.
      for (Index j = n - 1; j >= 0; --j) {
        x[j] = tangents[coupling(i, j)];
        for (Index p = j + 1; p < n; ++p) x[j] -= a(p, j) * x[p];
      }
      for (Index j = 0; j < n; ++j) {
        x[j] = x[j] / precisions[j];
        for (Index p = 0; p < j; ++p) x[j] -= a(j, p) * x[p];
        row.deltas[coupling(i, j)] = x[j] * precisions[i];
      }
    }
  }

  Index K, L;  // components and targets
  Covariance covariance_;
  std::vector<double> min_scales_;       // by target
  Index means_, couplings_, n_outputs_;  // where those outputs start, and where all end
};

const bool registered = register_loss<MixtureNLL>("MixtureNLL");

}  // namespace
}  // namespace mixlet
