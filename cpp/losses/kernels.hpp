// One component's log-likelihood for one target, in each family.
#pragma once

#include <numbers>

#include "runtime/math/family.hpp"
#include "runtime/math/negative_binomial.hpp"
#include "runtime/math/normal.hpp"
#include "runtime/math/sine.hpp"
#include "runtime/math/student_t.hpp"
#include "runtime/math/von_mises.hpp"

namespace mixlet {

template <class V>
struct Scale {
  V log, inverse;
  V slope;  // of `log`, by the network's output
};

template <class V>
struct Likelihood {
  V log;
  V by_center, by_log_scale, by_shape = 0.0;  // its derivatives
};

// Whether more than a rounding error of some lane's normal lies beyond the support.
template <class V>
MIXLET_INLINE bool is_near_an_end(const Family& family, const V& center, const Scale<V>& scale) {
  const V room = min(center - family.low, family.high - center);
  return any(room * scale.inverse < (is_float<V> ? 5.5 : 9.0));
}

// The target is exact where lower equals upper. `has_intervals` says whether it ever is not.
template <class V, class Target>
Likelihood<V> normal_likelihood(const Family& family, const V& center, const Scale<V>& scale,
                                const Target& lower, const Target& upper, bool has_intervals) {
  const V z = (lower - center) * scale.inverse;
  Likelihood<V> result{-0.5 * z * z - scale.log - half_log_two_pi, z * scale.inverse, z * z - 1.0};
  if (has_intervals) {
    const Target is_interval = lower < upper;
    const auto mass = family.is_clipped
                          ? normal_log_mass(lower, upper, center, scale.inverse)
                          : normal_log_mass(max(lower, family.low), min(upper, family.high), center,
                                            scale.inverse);
    result = {select(is_interval, mass.log, result.log),
              select(is_interval, mass.by_center * scale.inverse, result.by_center),
              select(is_interval, mass.by_log_scale, result.by_log_scale)};
  }
  if (family.is_truncated() && is_near_an_end(family, center, scale)) {
    const auto mass =
        normal_log_mass(Target(family.low), Target(family.high), center, scale.inverse);
    result.log -= mass.log;
    result.by_center -= mass.by_center * scale.inverse;
    result.by_log_scale -= mass.by_log_scale;
  }
  return result;
}

template <class V>
struct Mean {
  V value;
  V by_center, by_log_scale;
};

// Of a normal that is clipped, or truncated on one side. Rounding is left out.
template <class V>
Mean<V> normal_mean(const Family& family, const V& center, const Scale<V>& scale) {
  Mean<V> mean{center, 1.0, 0.0};
  if (!is_near_an_end(family, center, scale)) return mean;
  for (const double side : {1.0, -1.0}) {
    const double end = side > 0 ? family.low : family.high;
    if (std::isinf(end)) continue;
    const V z = clamp(side * (center - end) * scale.inverse, V(-1e9), V(1e9));
    const V sigma = side / scale.inverse, bell = exp(-0.5 * z * z), density = normal_peak * bell;
    const auto is_inside = z > 0.0;
    const V ratio = scaled_normal_tail(select(is_inside, z, -z));
    if (family.is_clipped) {
      const V beyond = select(is_inside, bell * ratio, 1.0 - bell * ratio);
      mean = {mean.value + sigma * (density - z * beyond), mean.by_center - beyond,
              mean.by_log_scale + sigma * density};
    } else {
      const V hazard =
          select(is_inside, density, V(normal_peak)) / select(is_inside, 1.0 - bell * ratio, ratio);
      const V loss = min(hazard * (hazard + z), V(1.0));  // of the variance
      mean = {center + sigma * hazard, 1.0 - loss, sigma * max(hazard + z * loss, V(0.0))};
    }
  }
  return mean;
}

template <class V, class Target>
Likelihood<V> count_likelihood(const V& center, const Scale<V>& scale, const Target& count,
                               const Target& log_exposure) {
  const auto part = NegativeBinomial<V>(center + log_exposure, 1.0 / scale.inverse).at(count);
  return {part.log, part.by_log_mean, part.by_log_scale};
}

// The margin keeps the variance finite however the output rounds; by the ceiling, t is normal.
template <class V>
MIXLET_INLINE V degrees_of_freedom(const V& output) {
  return 2.01 + exp(min(output, V(12.0)));
}

template <class V, class Target>
Likelihood<V> student_likelihood(const V& center, const Scale<V>& scale, const V& shape,
                                 const Target& target) {
  const V nu = degrees_of_freedom(shape), w = 1.0 / nu;
  const V z = (target - center) * scale.inverse, ratio = z * z * w;
  const V stretch = log1p(ratio);
  const V pull = (1.0 + w) * z / (1.0 + ratio);
  const V by_nu = w * w * student_peak_slope(w) + 0.5 * (pull * z * w - stretch);
  return {student_log_peak(w) - scale.log - 0.5 * (nu + 1.0) * stretch, pull * scale.inverse,
          pull * z - 1.0, select(shape < 12.0, by_nu * (nu - 2.01), V(0.0))};
}

template <class V, class Target>
Likelihood<V> von_mises_likelihood(double period, double log_period, const V& center,
                                   const Scale<V>& scale, const Target& target) {
  const double radians = 2 * std::numbers::pi / period;
  const V kappa = square(scale.inverse * (1 / radians));
  const V turns = (target - center) * (1 / period);
  const V versine = 2.0 * square(sin_pi(turns));  // 1 - cos, which would cancel
  return {von_mises_log_peak(kappa) - kappa * versine - log_period,
          kappa * radians * sin_pi(2.0 * turns),
          2.0 * kappa * (versine - von_mises_dispersion(kappa))};
}

}  // namespace mixlet
