// The negative log-likelihood of a mixture (PRML 5.153), in log space.
//
// The outputs come in groups of K, one number for each component: the logits; the log scales, one
// group or one for each target; the means, target by target; and for full covariance the couplings
// a[i][j], j < i, row by row, or else a group for each Student-t target's degrees of freedom.
//
// A count's second column, if targets have two, is its exposure and not the end of an interval.
//
// For full covariance, with residuals r = mean - target, the standardised residual is
//
//   z[i] = (r[i] + sum over j < i of a[i][j] r[j]) / scale[i].
//
// That is a triangular factor of the precision, so nothing is ever factorised. scale[i] is the
// spread of target i given those before it, and a floor under it bounds the likelihood.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "losses/formula.hpp"
#include "losses/kernels.hpp"
#include "losses/softmax.hpp"
#include "runtime/require.hpp"

namespace mixlet {

class MixtureNLL {
 public:
  explicit MixtureNLL(const LossSpec& spec)
      : K(spec.count("n_components")),
        L(spec.count("n_targets")),
        covariance_(static_cast<Covariance>(spec.choice("covariance", 3))),
        targets_(read_targets(spec, L)),
        means_(K * (covariance_ == Covariance::spherical ? 2 : 1 + L)),
        extras_(means_ + K * L),
        n_outputs_(extras_ + K * (is_correlated() ? L * (L - 1) / 2 : count(Kernel::student_t))),
        is_normal_(std::ranges::all_of(targets_, &Family::is_normal)),
        has_atoms_(std::ranges::any_of(targets_, &Family::is_clipped)) {
    require(is_normal_ || !is_correlated(), "full covariance needs normal components");
  }

  LossShape shape() const {
    return {.n_outputs = n_outputs_,
            .target_width = L,
            .n_scratch = K + 2 * L,
            .takes_intervals = !is_correlated(),
            .domain = {.allows_nan = L > 1 && !is_correlated()}};
  }

  template <class V>
  V error(Row<V> row) const {
    const auto [log_jacobian, is_complete] = to_working_scale(row);
    const bool is_plain = is_normal_ && (is_complete || is_correlated());
    const V* logits = row.outputs;
    V* posteriors = row.scratch;
    for (Index k = 0; k < K; ++k) {
      posteriors[k] =
          logits[k] + (!is_plain                                        ? independent(row, k)
                       : covariance_ == Covariance::spherical || L == 1 ? spherical(row, k)
                                                                        : elliptical(row, k));
    }
    const auto prior = softmax(logits, K, row.deltas);
    const auto joint = softmax(posteriors, K, posteriors);  // (5.154)

    for (Index k = 0; k < K; ++k) {
      row.deltas[k] -= posteriors[k];  // (5.155)
      weigh_deltas(row, k, posteriors[k]);
    }
    return (prior.shift - joint.shift) + log(prior.sum / joint.sum) +
           (log_jacobian + (is_plain ? L * half_log_two_pi : 0));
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
    for (Index group = 1; group * K < means_; ++group) {
      const Target& target = targets_[group - 1];
      for (Index i = group * K; i < (group + 1) * K; ++i)
        outputs[i] = target.min_scale + excess(tame(outputs[i]), target);
    }
    for (Index i = extras_; !is_correlated() && i < n_outputs_; ++i)
      outputs[i] = degrees_of_freedom(outputs[i]);
  }

 protected:
  enum class Covariance { spherical, diag, full };

  struct Target : Family {
    double min_scale, inverse_span;  // the span is from the floor to the ceiling
    double log_period;
  };

  static std::vector<Target> read_targets(const LossSpec& spec, Index n_targets);

  bool is_correlated() const { return covariance_ == Covariance::full && L > 1; }
  Index count(Kernel kernel) const { return std::ranges::count(targets_, kernel, &Family::kernel); }

  // Makes an interval of each value that is a point mass, and takes logarithms. Returns what that
  // adds to the error, and whether every target is there and exact.
  template <class V>
  auto to_working_scale(Row<V>& row) const {
    using Plain = typename Row<V>::Target;
    if (has_atoms_ && !row.upper_targets) {
      row.upper_targets = row.targets + L;
      for (Index l = 0; l < L; ++l)
        row.upper_targets[l] = targets_[l].is_count() ? 1.0 : row.targets[l];
    }
    Plain log_jacobian = 0.0, is_complete = log_jacobian == 0.0;
    for (Index l = 0; l < L; ++l) {
      const Target& target = targets_[l];
      Plain& lower = row.targets[l];
      Plain& upper = row.upper_targets ? row.upper_targets[l] : lower;
      if (target.is_count()) {
        upper = log(upper);
        log_jacobian -= count_constant(lower);
        continue;
      }
      if (target.is_clipped) {
        const double radius = target.step / 2;
        lower = select(lower - radius <= target.least, -infinity, lower - radius);
        upper = select(upper + radius >= target.most, infinity, upper + radius);
      }
      const Plain is_exact = lower == upper;
      is_complete = is_complete & is_exact;
      if (!target.is_log) continue;
      lower = log(max(lower + target.shift, 0.0));
      if (row.upper_targets) upper = log(upper + target.shift);
      log_jacobian += is_exact & lower;
    }
    return std::pair(log_jacobian, all(is_complete));
  }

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

  // The scale above its floor: exp(output), bent smoothly under any ceiling.
  template <class V>
  MIXLET_INLINE static V excess(const V& output, const Target& target) {
    return target.inverse_span == 0 ? exp(output) : 1.0 / (exp(-output) + target.inverse_span);
  }

  template <class V>
  MIXLET_INLINE Scale<V> scale(V output, Index l) const {
    const Target& target = targets_[l];
    const V tamed = tame(output);
    if (target.min_scale == 0 && target.inverse_span == 0) return {output, exp(-tamed), 1.0};
    const V above = excess(tamed, target), sigma = target.min_scale + above;
    const V inverse = 1.0 / sigma;
    if (target.inverse_span == 0)
      return {log(sigma) + max(output - tamed, V(0.0)), inverse, above * inverse};
    return {log(sigma), inverse, above * inverse * (1.0 - above * target.inverse_span)};
  }

  // These return component k's log-likelihood, and write the deltas of its negative. The first
  // serves every case but full covariance. The others are for exact, normal targets, and leave out
  // the constant.

  template <class V>
  V independent(const Row<V>& row, Index k) const {
    const bool is_shared = covariance_ == Covariance::spherical;
    V sum = 0.0;
    Index shape = extras_ + k;
    row.deltas[K + k] = 0.0;
    for (Index l = 0; l < L; ++l) {
      const Target& target = targets_[l];
      const Index mean = means_ + l * K + k, log_scale = K + (is_shared ? 0 : l * K) + k;
      const Scale<V> sigma = scale(row.outputs[log_scale], l);
      const auto& lower = row.targets[l];
      const auto& upper = row.upper_targets ? row.upper_targets[l] : lower;
      const Likelihood<V> part =
          target.is_count() ? count_likelihood(row.outputs[mean], sigma, lower, upper)
          : target.kernel == Kernel::student_t
              ? student_likelihood(row.outputs[mean], sigma, row.outputs[shape], lower)
          : target.kernel == Kernel::von_mises
              ? von_mises_likelihood(target.period(), target.log_period, row.outputs[mean], sigma,
                                     lower)
              : normal_likelihood(target, row.outputs[mean], sigma, lower, upper,
                                  any(lower < upper));

      // An unmeasured target integrates to one.
      const auto if_measured = [is_measured = lower == lower](const V& x) {
        return select(is_measured, x, V(0.0));
      };
      sum += if_measured(part.log);
      row.deltas[mean] = if_measured(-part.by_center);
      row.deltas[log_scale] = (is_shared ? row.deltas[log_scale] : V(0.0)) -
                              if_measured(part.by_log_scale * sigma.slope);
      if (target.kernel == Kernel::student_t)
        row.deltas[std::exchange(shape, shape + K)] = if_measured(-part.by_shape);
    }
    return sum;
  }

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
    Index couplings = extras_ + k;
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
  // Other families borrow these, with a rough constant for the degrees of freedom. Poisson's noise
  // adds 1 / mean to a count's squared scale.
  template <class V>
  void component_fisher(const Row<V>& row, const V* tangents, Index k) const {
    const auto mean = [&](Index i) { return means_ + i * K + k; };
    const auto coupling = [&](Index i, Index j) { return extras_ + (i * (i - 1) / 2 + j) * K + k; };
    const auto a = [&](Index i, Index j) { return row.outputs[coupling(i, j)]; };
    const bool is_shared = covariance_ == Covariance::spherical;
    V* const precisions = row.scratch + K;
    V* const x = precisions + L;
    for (Index i = extras_ + k; !is_correlated() && i < n_outputs_; i += K)
      row.deltas[i] = 0.02 * tangents[i];
    row.deltas[K + k] = 0.0;
    for (Index i = 0; i < L; ++i) {
      const Index n = covariance_ == Covariance::full ? i : 0,
                  log_scale = K + (is_shared ? 0 : i * K) + k;
      Scale<V> sigma = scale(row.outputs[log_scale], i);
      if (targets_[i].is_count()) {
        const V dispersion = square(1.0 / sigma.inverse);
        const V variance = dispersion + exp(-tame(row.outputs[mean(i)] + row.targets[L + i]));
        sigma = {0.0, 1.0 / sqrt(variance), sigma.slope * dispersion / variance};
      }
      const V is_measured = row.targets[i] == row.targets[i];
      precisions[i] = is_measured & square(sigma.inverse);
      row.deltas[log_scale] = (is_shared ? row.deltas[log_scale] : V(0.0)) +
                              (is_measured & (2.0 * square(sigma.slope) * tangents[log_scale]));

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
  std::vector<Target> targets_;
  Index means_, extras_, n_outputs_;  // where those outputs start, and where all end
  bool is_normal_, has_atoms_;
};

}  // namespace mixlet
