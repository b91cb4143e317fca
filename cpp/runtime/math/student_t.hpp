// Student's t distribution, on packs. Its degrees of freedom, nu, are above 2.
#pragma once

#include "runtime/math/beta.hpp"
#include "runtime/math/normal.hpp"

namespace mixlet {

// These two are rational interpolants in w = 1 / nu, at the Chebyshev points of (0, 1/2), and are
// accurate to the type's precision.

// nu times the logarithm of the density at zero over the normal's.
template <class V>
V student_peak_ratio(const V& w) {
  if constexpr (is_float<V>) {
    return polynomial(w, {0.021379096325283457, -0.3641654257043943, -0.3305539773738756,
                          -0.25000002915745123}) /
           polynomial(w, {0.14543733629284564, 1.6225392964281697, 1.3222390638225443, 1.0});
  } else {
    return polynomial(
               w, {-0.7983931620810516, -85.45731613743015, -638.1103529151819, -1514.6390961990064,
                   -1810.9390890835741, -1285.3747789092586, -584.8287342194459,
                   -174.62634603811293, -34.12025698654936, -4.051231137455516, -0.25}) /
           polynomial(w, {54.2366183354318, 794.0297823264424, 3428.083030085537, 6804.005099042473,
                          7610.682354142818, 5255.1258271786055, 2361.8895527442724,
                          701.206204909367, 136.64769461287497, 16.204924549822028, 1.0});
  }
}

// nu^2 times the derivative of that logarithm by nu.
template <class V>
V student_peak_slope(const V& w) {
  if constexpr (is_float<V>) {
    return polynomial(w, {-0.041387240000750794, 0.5843549140975145, 0.46231890511689205,
                          0.25000016189848256}) /
           polynomial(w, {0.8201440543758629, 2.832967824668252, 1.849404545904084, 1.0});
  } else {
    return polynomial(w,
                      {1.1815747504908169e-05, 136865.8302713845, 249535.93931605417,
                       211397.92239816382, 107631.97879406797, 36074.62832606272, 8246.524346731516,
                       1289.1780456906092, 133.68434898519487, 8.425112113528598, 0.25}) /
           polynomial(w,
                      {273731.6607441458, 878544.5355280471, 1190446.648874506, 913987.1418456327,
                       446623.2861516666, 146851.5940504656, 33252.71608506588, 5173.562406987359,
                       535.2373959407948, 33.700448454114344, 1.0});
  }
}

template <class V>
V student_log_peak(const V& inverse_nu) {
  return inverse_nu * student_peak_ratio(inverse_nu) - half_log_two_pi;
}

// P(T > z) for z >= 0, given the density there.
template <class V>
V student_tail(const V& z, const V& nu, const V& density) {
  const V inverse = 1.0 / (nu + z * z);
  const auto [mass, is_far] =
      beta_tail(0.5 * nu, V(0.5), nu * inverse, z * z * inverse, z * density);
  return 0.5 * select(is_far, mass, 1.0 - mass);
}

}  // namespace mixlet
