#pragma once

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

}  // namespace mixlet
