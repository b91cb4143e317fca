// The von Mises distribution, on packs. Its concentration kappa is 1 / scale^2, in radians.
#pragma once

#include <iterator>
#include <utility>

#include "runtime/math/exponential.hpp"

namespace mixlet {

// A Chebyshev series in (kappa - 6) / (kappa + 6), by Clenshaw's recurrence.
template <class V>
V half_line_series(const V& kappa, const double* coefficients, Index n_terms) {
  const V x = 1.0 - 12.0 / (kappa + 6.0), twice = x + x;
  V sum = 0.0, before = 0.0;
  for (Index i = n_terms - 1; i > 0; --i)
    before = std::exchange(sum, multiply_add(twice, sum, coefficients[i] - before));
  return multiply_add(x, sum, coefficients[0] - before);
}

// I0(kappa) exp(-kappa) sqrt(kappa + 6), which has a limit at both ends.
template <class V>
V flattened_bessel(const V& kappa) {
  static constexpr double coefficients[] = {9.1290219127268390e-01,
                                            -7.8860719066421037e-01,
                                            4.1609576541697252e-01,
                                            -2.0570918983562675e-01,
                                            8.826139701862983e-02,
                                            -3.053396376130162e-02,
                                            7.35288712590143e-03,
                                            -5.6881947444340e-04,
                                            -3.9930228331025e-04,
                                            1.6118589781939e-04,
                                            7.6139227115e-07,
                                            -1.733484963888e-05,
                                            2.77344504241e-06,
                                            1.76044991185e-06,
                                            -5.3577434675e-07,
                                            -2.0408287099e-07,
                                            8.528210641e-08,
                                            2.952431194e-08,
                                            -1.294740290e-08,
                                            -5.27968660e-09,
                                            1.84773338e-09,
                                            1.07124660e-09,
                                            -2.1604785e-10,
                                            -2.2422628e-10,
                                            7.68025e-12,
                                            4.461456e-11,
                                            6.75019e-12,
                                            -7.65170e-12,
                                            -3.08211e-12,
                                            8.8114e-13,
                                            8.8522e-13,
                                            4.539e-14,
                                            -1.8410e-13,
                                            -6.525e-14,
                                            2.191e-14,
                                            2.238e-14,
                                            2.42e-15,
                                            -4.52e-15,
                                            -2.24e-15,
                                            2.7e-16,
                                            6.7e-16};
  return half_line_series(kappa, coefficients, is_float<V> ? 16 : std::ssize(coefficients));
}

// (1 - I1(kappa) / I0(kappa)) (kappa + 6), likewise.
template <class V>
V flattened_dispersion(const V& kappa) {
  static constexpr double coefficients[] = {2.16918132497529381e+00,
                                            -2.51828423446721628e+00,
                                            1.15104114405183910e+00,
                                            -3.2918790772353496e-01,
                                            -2.604022897477538e-02,
                                            9.473216479707668e-02,
                                            -5.361608292299930e-02,
                                            8.75843691192086e-03,
                                            8.47514829099496e-03,
                                            -6.96407157325303e-03,
                                            1.66364211573914e-03,
                                            8.1180934847163e-04,
                                            -7.9408127490730e-04,
                                            2.0446314421871e-04,
                                            7.326450984917e-05,
                                            -7.684388921917e-05,
                                            2.220815076226e-05,
                                            4.00540256650e-06,
                                            -6.50594341543e-06,
                                            2.79626075051e-06,
                                            -1.3856398477e-07,
                                            -6.0689700988e-07,
                                            3.7060762338e-07,
                                            -4.485842651e-08,
                                            -6.233016179e-08,
                                            3.885636051e-08,
                                            -6.04988634e-09,
                                            -4.59070902e-09,
                                            3.74737352e-09,
                                            -1.10675730e-09,
                                            -2.8625650e-10,
                                            4.1703484e-10,
                                            -1.3929561e-10,
                                            -1.964110e-11,
                                            3.701281e-11,
                                            -1.627140e-11,
                                            9.1268e-13,
                                            3.66049e-12,
                                            -2.06405e-12,
                                            1.3802e-13,
                                            3.2034e-13,
                                            -1.8528e-13,
                                            4.743e-14,
                                            2.129e-14,
                                            -2.502e-14};
  return half_line_series(kappa, coefficients, is_float<V> ? 23 : std::ssize(coefficients));
}

// The log-density at the center, for a period of 1.
template <class V>
V von_mises_log_peak(const V& kappa) {
  return 0.5 * log((kappa + 6.0) / square(flattened_bessel(kappa)));
}

// E[1 - cos(angle from the center)]
template <class V>
V von_mises_dispersion(const V& kappa) {
  return flattened_dispersion(kappa) / (kappa + 6.0);
}

}  // namespace mixlet
