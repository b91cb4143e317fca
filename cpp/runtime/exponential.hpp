// exp, tanh and the sigmoid of a pack, to within three units in the last place.
//
// They take as long as a small network's products, and these forms need about half the
// multiplications of Eigen's. Results within a factor of 1e5 of underflow may come out as zero.
#pragma once

#include <limits>
#include <numbers>

#include "runtime/pack.hpp"

namespace mixlet {

// exp(x) = power * (q + p) / (q - p), where x = n log(2) + r, power = 2^n and p / q = tanh(r / 2).
template <class T, int N>
struct Exponential {
  using V = Pack<T, N>;
  using Limits = std::numeric_limits<T>;
  static constexpr int bias = Limits::max_exponent - 1;

  // Moves x into the range that the constructor takes, at whose ends `power` is 0 and infinity.
  MIXLET_INLINE static V clamp(V x) {
    return min(max(x, -bias * std::numbers::ln2), (bias + 1) * std::numbers::ln2);
  }

  MIXLET_INLINE explicit Exponential(V x) {
    // Adding this rounds to a whole number, and leaves the exponent of 2^n in the lowest bits.
    constexpr double rounder = 1.5 / Limits::epsilon() + bias;
    const V rounded = multiply_add(x, std::numbers::log2e, rounder);
    const V n = rounded - rounder;
    power = shift_into_exponent(rounded);

    // log(2) in two parts, the first short enough for its product to be exact.
    const V r = multiply_add(n, 2.1219444005469058e-4, multiply_add(n, -0.693359375, x));
    // Rational interpolants at the Chebyshev points of |r| < log(2) / 2.
    const V u = r * r;
    if constexpr (std::is_same_v<T, float>) {  // relative error 2e-9
      p = r * (u + 60.0515770380021323);
      q = multiply_add(u, 12.0085940185248936, 120.103154076004265);
    } else {  // 2e-17
      p = r * multiply_add(u + 420.218848700084392, u, 15129.192468702794);
      q = multiply_add(multiply_add(u, 30.0109401493716821, 3361.96977551729619), u,
                       30258.384937405588);
    }
  }

  V power, p, q;
};

template <class T, int N>
MIXLET_INLINE Pack<T, N> exp(Pack<T, N> x) {
  const Exponential<T, N> e(Exponential<T, N>::clamp(x));
  return e.power * ((e.q + e.p) / (e.q - e.p));
}

// exp(x) - 1, for x that is not negative.
template <class T, int N>
MIXLET_INLINE Pack<T, N> expm1(Pack<T, N> x) {
  const Exponential<T, N> e(Exponential<T, N>::clamp(x));
  return multiply_add(e.power - 1.0, e.q + e.p, e.p + e.p) / (e.q - e.p);
}

template <class T, int N>
MIXLET_INLINE Pack<T, N> sigmoid(Pack<T, N> x) {
  const Exponential<T, N> e(Exponential<T, N>::clamp(-x));
  return (e.q - e.p) / multiply_add(e.power, e.q + e.p, e.q - e.p);
}

// (exp(2x) - 1) / (exp(2x) + 1), with a numerator that does not cancel near zero.
template <class T, int N>
MIXLET_INLINE Pack<T, N> tanh(Pack<T, N> x) {
  const Pack<T, N> size = abs(x);
  const Exponential<T, N> e(min(size + size, 40.0));
  const Pack<T, N> sign = x ^ size;
  return sign | (multiply_add(e.power - 1.0, e.q + e.p, e.p + e.p) /
                 multiply_add(e.power, e.q + e.p, e.q - e.p));
}

}  // namespace mixlet
