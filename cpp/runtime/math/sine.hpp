#pragma once

#include <array>
#include <numbers>

#include "runtime/math/pack.hpp"

namespace mixlet {

// sin(pi x). In half turns the reduction is exact and cheap, unlike that of Eigen's sine.
template <class T, int N>
MIXLET_INLINE Pack<T, N> sin_pi(Pack<T, N> x) {
  using V = Pack<T, N>;
  x -= 2.0 * floor(0.5 * x + 0.25);                    // now from -1/2 to 3/2
  const V angle = std::numbers::pi * min(x, 1.0 - x);  // and from -pi/2 to pi/2
  const V u = angle * angle;
  constexpr int n_terms = std::is_same_v<T, float> ? 6 : 10;
  V sum = 1.0;  // Taylor's series, nested
  for (int i = n_terms; i > 0; --i) sum = 1.0 - (1.0 / (2 * i * (2 * i + 1)) * u) * sum;
  return angle * sum;
}

// Returns sin(x), and writes cos(x). With x = n pi + r, both are (-1)^n times Taylor's series at r.
template <class T, int N>
MIXLET_INLINE Pack<T, N> sin_and_cos(Pack<T, N> x, Pack<T, N>& cosine) {
  using V = Pack<T, N>;
  constexpr double half_pi = std::numbers::pi / 2;
  const V n = floor(multiply_add(x, std::numbers::inv_pi, 0.5));
  const V sign = multiply_add(floor(0.5 * n), 4.0, multiply_add(n, -2.0, 1.0));
  // Pi in two parts, the first short enough for its product to be exact.
  V r = multiply_add(n, -9.6765358979323846e-4, multiply_add(n, -3.140625, x));
  r = clamp(r, V(-1.001 * half_pi), V(1.001 * half_pi));  // for x so large that n is not exact
  constexpr int n_terms = std::is_same_v<T, float> ? 6 : 11;
  constexpr auto terms = [] {
    std::array<double, 2 * n_terms + 1> terms{1, 1};
    for (int i = 2; i <= 2 * n_terms; ++i) terms[i] = -terms[i - 2] / (i * (i - 1));
    return terms;
  }();
  const V u = r * r;
  V odd = terms[2 * n_terms - 1],
    even = multiply_add(u, terms[2 * n_terms], terms[2 * n_terms - 2]);
#pragma GCC unroll 16
  for (int i = 2 * n_terms - 4; i >= 0; i -= 2) {
    odd = multiply_add(odd, u, terms[i + 1]);
    even = multiply_add(even, u, terms[i]);
  }
  cosine = sign * even;
  return sign * r * odd;
}

}  // namespace mixlet
