// The standard normal distribution, on packs.
#pragma once

#include "runtime/math/exponential.hpp"

namespace mixlet {

inline constexpr double half_log_two_pi = 0.91893853320467274178;
inline constexpr double normal_peak = 0.39894228040143267794;  // the density at zero

// P(Z > z) exp(z^2 / 2), for z >= 0. The caller supplies the exponential, which the density needs
// too, or stays in log space, where nothing underflows.
template <class V>
MIXLET_INLINE V scaled_normal_tail(V z) {
  // Rational interpolants on the whole half-line, at Chebyshev points of z / (z + c).
  if constexpr (is_float<V>) {  // relative error 1.2e-7
    z = min(z, V(1e7));
    return polynomial(z, {0.005534565970266568, 0.04994322574405394, 0.21029434332371236,
                          0.47376847981535214, 0.5}) /
           polynomial(z, {0.013873099548880736, 0.12518921442807504, 0.5409889009979665,
                          1.3132249460934882, 1.7454219705251344, 1.0});
  } else {  // 1.5e-15
    z = min(z, V(1e30));
    return polynomial(z, {1.8926974278393453e-06, 4.849689219333306e-05, 0.0006127806935470405,
                          0.00492640093438613, 0.02752368865466837, 0.11034452278614154,
                          0.31723520680749295, 0.6327236063526293, 0.801259479639923, 0.5}) /
           polynomial(z, {4.744288887943471e-06, 0.00012156368120353922, 0.0015407577014816473,
                          0.012470219555345066, 0.07051818105524237, 0.28869822832302283,
                          0.8611578463451065, 1.839113029509636, 2.6806921210763313,
                          2.400403520082708, 1.0});
  }
}

template <class V>
struct LogMass {
  V log;
  V by_center, by_log_scale;  // its derivatives; the first is per unit of the scale
};

// The logarithm of a normal's mass between two bounds, which may be infinite, far in a tail, or
// close together. Censoring and truncation both rest on it.
template <class V, class Bound>
LogMass<V> normal_log_mass(const Bound& low, const Bound& high, const V& center,
                           const V& inverse_scale) {
  constexpr double far = is_float<V> ? 1e15 : 1e100;
  const V from = select(low > -far, (low - center) * inverse_scale, V(-far));
  const V to = select(high < far, (high - center) * inverse_scale, V(far));

  // Mirrored so that b >= |a|, with the density at the interval's point nearest zero factored out.
  const auto is_mirrored = from + to < 0.0;
  const V a = select(is_mirrored, -to, from), b = select(is_mirrored, -from, to);
  const auto is_tail = a > 0.0;
  const V nearest = select(is_tail, a, V(0.0));
  const V at_a = exp(-0.5 * (a - nearest) * (a + nearest)),
          at_b = exp(-0.5 * (b - nearest) * (b + nearest));
  const V past_a = at_a * scaled_normal_tail(select(is_tail, a, -a));
  const V mass = select(is_tail, past_a, 1.0 - past_a) - at_b * scaled_normal_tail(b);
  const V unit = normal_peak / mass;
  const LogMass<V> wide{log(mass) - 0.5 * nearest * nearest,
                        select(is_mirrored, at_b - at_a, at_a - at_b) * unit,
                        (a * at_a - b * at_b) * unit};

  // For a narrow interval that difference cancels, so expand about its middle c, in its radius h.
  const V c = 0.5 * (from + to), h = 0.5 * (high - low) * inverse_scale;
  const V c2 = c * c, h2 = h * h;
  const auto is_narrow = h2 * (1.0 + c2) < (is_float<V> ? 2e-2 : 1e-4);
  if (!any(is_narrow)) return wide;
  const V second = (c2 - 1.0) * h2 * (1.0 / 6),
          fourth = (2.0 - c2 * (c2 + 4.0)) * h2 * h2 * (1.0 / 180);
  const V by_c = c * (h2 * (1.0 / 3) - (c2 + 2.0) * h2 * h2 * (1.0 / 45) - 1.0);
  return {select(is_narrow, log(2 * normal_peak * h) - 0.5 * c2 + second + fourth, wide.log),
          select(is_narrow, -by_c, wide.by_center),
          select(is_narrow, -(c * by_c + 1.0 + 2.0 * second + 4.0 * fourth), wide.by_log_scale)};
}

// E[max(Z - z, 0)]
template <class V>
MIXLET_INLINE V normal_excess(V z) {
  const V size = min(abs(z), V(40.0));
  return exp(-0.5 * size * size) * (normal_peak - size * scaled_normal_tail(size)) +
         max(-z, V(0.0));
}

}  // namespace mixlet
