// The standard normal distribution, on packs.
#pragma once

#include <type_traits>

#include "runtime/exponential.hpp"

namespace mixlet {

inline constexpr double half_log_two_pi = 0.91893853320467274178;
inline constexpr double normal_peak = 0.39894228040143267794;  // the density at zero

// P(Z > z) exp(z^2 / 2), for z >= 0. The caller supplies the exponential, which the density needs
// too, or stays in log space, where nothing underflows.
template <class V>
MIXLET_INLINE V scaled_normal_tail(V z) {
  // Rational interpolants on the whole half-line, at Chebyshev points of z / (z + c).
  if constexpr (std::is_same_v<typename V::Scalar, float>) {  // relative error 1.2e-7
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

// E[max(Z - z, 0)]
template <class V>
MIXLET_INLINE V normal_excess(V z) {
  const V size = min(abs(z), V(40.0));
  return exp(-0.5 * size * size) * (normal_peak - size * scaled_normal_tail(size)) +
         max(-z, V(0.0));
}

}  // namespace mixlet
