#include "mixture/ascent.hpp"

#include "mixture/triangular.hpp"

namespace mixlet {

Ascent::Ascent(const Batch& batch)
    : joint_(batch),
      K(joint_.K),
      L(joint_.L),
      precisions_(joint_.is_correlated ? K * L * L : K * L),
      locals_(L * K),
      slopes_(K * L),
      gradient_(L),
      step_(L),
      trial_(L),
      curvature_(L * L),
      metric_(L * L),
      system_(L * L) {}

void Ascent::load(Index row) {
  joint_.load(same_index(row));
  for (Index k = 0; k < K; ++k) {
    for (Index i = 0; i < L; ++i) {
      if (!joint_.is_correlated)
        precisions_[k * L + i] = 1.0 / square(joint_.marginal(i).bump(k).width);
      for (Index j = 0; joint_.is_correlated && j <= i; ++j) {
        Lanes sum = 0.0;
        for (Index p = i; p < L; ++p) sum += joint_.factor(k, p, i) * joint_.factor(k, p, j);
        precisions_[(k * L + i) * L + j] = sum;
      }
    }
  }
}

// Uses the responsibilities that log_density(u) left.
void Ascent::differentiate(const Lanes* u) {
  constexpr double negligible_share = 1e-40;
  const Lanes* shares = joint_.shares();
  for (Index l = 0; !joint_.is_correlated && l < L; ++l)
    joint_.marginal(l).expand(u[l], l == 0, &locals_[l * K]);
  std::ranges::fill(gradient_, 0.0);
  for (Index k = 0; k < K; ++k) {
    if (all(shares[k] < negligible_share)) continue;
    Lanes* slope = &slopes_[k * L];
    for (Index i = 0; i < L; ++i) {
      slope[i] = joint_.is_correlated ? Lanes(0.0) : locals_[i * K + k].slope;
      if (!joint_.is_correlated) continue;
      if (joint_.marginal(i).family().is_log) slope[i] = -1.0;
      Lanes z = 0.0;
      for (Index j = 0; j <= i; ++j) z += joint_.factor(k, i, j) * (u[j] - joint_.mean(k, j));
      for (Index j = 0; j <= i; ++j) slope[j] -= joint_.factor(k, i, j) * z;
    }
    for (Index i = 0; i < L; ++i) gradient_[i] += shares[k] * slope[i];
  }

  // The curvature is the components' mean curvature, less the covariance of their slopes.
  std::ranges::fill(metric_, 0.0);
  std::ranges::fill(curvature_, 0.0);
  for (Index k = 0; k < K; ++k) {
    const Lanes share = shares[k];
    if (all(share < negligible_share)) continue;
    Lanes* const slope = &slopes_[k * L];
    for (Index i = 0; i < L; ++i) {
      const Lanes weighted = share * (slope[i] -= gradient_[i]);
      Lanes* const curvature = &curvature_[i * L];
      for (Index j = 0; j <= i; ++j) curvature[j] -= weighted * slope[j];
      for (Index j = first_column(i); j <= i; ++j) {
        const Lanes part = share * precision(k, i, j);
        metric_[i * L + j] += part;
        curvature[j] += joint_.is_correlated ? part : -share * locals_[i * K + k].bend;
      }
    }
  }

  // A target that is pressed against a bound stays there.
  for (Index i = 0; i < L; ++i) {
    const Family& family = joint_.marginal(i).family();
    if (!family.is_truncated() || family.is_periodic()) continue;
    const Lanes is_free = !select(gradient_[i] > 0.0, u[i] >= family.high, u[i] <= family.low);
    gradient_[i] = is_free & gradient_[i];
    for (Index j = 0; j < L; ++j) {
      Lanes& entry = curvature_[std::max(i, j) * L + std::min(i, j)];
      entry = select(is_free, entry, i == j ? metric_[i * L + i] : 0.0);
    }
  }
}

Lanes Ascent::find_step(const Lanes& damping) {
  for (Index i = 0; i < L; ++i) {
    for (Index j = 0; j <= i; ++j)
      system_[i * L + j] = curvature_[i * L + j] + damping * metric_[i * L + j];
    system_[i * L + i] +=
        1e-14 * metric_[i * L + i];  // for targets that are equal but for rounding
  }
  step_ = gradient_;
  return solve_symmetric(L, system_.data(), step_.data());
}

Lanes Ascent::squared_length(const Lanes* metric, const Lanes* vector) const {
  Lanes sum = 0.0;
  for (Index i = 0; i < L; ++i) {
    Lanes row = 0.5 * metric[i * L + i] * vector[i];
    for (Index j = first_column(i); j < i; ++j) row += metric[i * L + j] * vector[j];
    sum += row * vector[i];
  }
  return max(2.0 * sum, 0.0);
}

// Newton's method, damped as in Levenberg-Marquardt. Steps are kept shorter than the components
// are wide, so that they do not jump over a valley.
Ascent::Outcome Ascent::climb(Lanes* u) {
  constexpr int most_steps = 500;
  constexpr double longest_step = 0.5, negligible = 1e-9;
  Lanes height = joint_.log_density(u);
  Lanes damping = 0.0, active = height == height;
  differentiate(u);
  for (int n_steps = 0; n_steps < most_steps && any(active); ++n_steps) {
    Lanes is_definite = find_step(damping);
    for (int tries = 0; tries < 40 && any(active & !is_definite); ++tries) {
      damping = select(is_definite, damping, max(4.0 * damping, 0.05));
      is_definite = find_step(damping);
    }
    // Far down a flank, the distance to the top is what a step is measured against.
    Lanes gain = 0.0;
    for (Index i = 0; i < L; ++i) gain += gradient_[i] * step_[i];
    const Lanes length = sqrt(squared_length(metric(), step_.data()));
    const Lanes fraction = min(max(longest_step, 0.25 * gain / length) / length, 1.0);
    active = active & is_definite & (length > 0.0);
    for (Index i = 0; i < L; ++i) trial_[i] = joint_.marginal(i).inside(u[i] + fraction * step_[i]);

    const Lanes trial_height = joint_.log_density(trial_.data());
    const Lanes accepted = active & (trial_height >= height - 1e-14 * (1.0 + abs(height)));
    Lanes moved = 0.0;
    for (Index i = 0; i < L; ++i) {
      moved = moved | !(trial_[i] == u[i]);
      u[i] = select(accepted, trial_[i], u[i]);
    }
    height = select(accepted, trial_height, height);
    damping = select(accepted, (damping > 1e-3) & (0.25 * damping), max(4.0 * damping, 0.5));
    const bool was_rejected = any(active & !accepted);
    // Newton's method converges quadratically, so the next step would be negligible.
    const Lanes has_arrived = accepted & (damping == 0.0) & (length * length < 1e-2 * negligible);
    active = active & moved & (length > negligible) & !has_arrived;
    if (was_rejected || !any(active)) joint_.log_density(u);
    differentiate(u);
  }
  return {height, find_step(1e-7)};
}

Lanes Ascent::climb_to_peak(Lanes* u) {
  const Outcome outcome = climb(u);
  if (all(outcome.is_peak)) return outcome.log_density;
  for (Index l = 0; l < L; ++l) {  // a symmetric mixture can lead exactly to a saddle
    const Lanes nudge = 1e-3 * sqrt((2.0 + l) / metric_[l * L + l]);
    u[l] = select(outcome.is_peak, u[l], joint_.marginal(l).inside(u[l] + nudge));
  }
  return climb(u).log_density;
}

}  // namespace mixlet
