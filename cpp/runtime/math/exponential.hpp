// exp, tanh and the sigmoid of a pack, to within three units in the last place.
//
// They take as long as a small network's products, and these forms need about half the
// multiplications of Eigen's. Results within a factor of 1e5 of underflow may come out as zero.
#pragma once

#include <limits>
#include <numbers>

#include "runtime/math/pack.hpp"

namespace mixlet {

// exp(x) = power * (q + p) / (q - p), where x = n log(2) + r, power = 2^n and p / q = tanh(r / 2).
template <class T, int N>
struct Exponential {
  using V = Pack<T, N>;
  using Limits = std::numeric_limits<T>;
  static constexpr int bias = Limits::max_exponent - 1;

  // Beyond the range to which x is moved, `power` would be 0 or infinity anyway.
  MIXLET_INLINE static Exponential of(V x) {
    x = clamp(x, V(-bias * std::numbers::ln2), V((bias + 1) * std::numbers::ln2));
    const V rounded = multiply_add(x, std::numbers::log2e, rounder), n = rounded - rounder;
    // log(2) in two parts, the first short enough for its product to be exact.
    const V r = multiply_add(n, 2.1219444005469058e-4, multiply_add(n, -0.693359375, x));
    return from_parts<1>(rounded, r);
  }

  // exp(2x) for moderate x. Its relative error grows with x, which tanh does not feel.
  MIXLET_INLINE static Exponential of_twice(V x) {
    const V rounded = multiply_add(x, 2 * std::numbers::log2e, rounder);
    return from_parts<2>(rounded, multiply_add(rounded - rounder, -std::numbers::ln2 / 2, x));
  }

  V power, p, q;

 private:
  // Adding this rounds to a whole number, and leaves the exponent of 2^n in the lowest bits.
  static constexpr double rounder = 1.5 / Limits::epsilon() + bias;

  // Rational interpolants at the Chebyshev points of |r| < log(2) / 2, where r = c s.
  template <int c>
  MIXLET_INLINE static Exponential from_parts(V rounded, V s) {
    constexpr double c1 = c, c2 = c1 * c1, c3 = c1 * c2, c4 = c2 * c2, c5 = c2 * c3;
    const V power = shift_into_exponent(rounded), u = s * s;
    if constexpr (std::is_same_v<T, float>) {  // relative error 2e-9
      return {power, s * (u + 60.0515770380021323 / c2),
              multiply_add(u, 12.0085940185248936 / c1, 120.103154076004265 / c3)};
    } else {  // 2e-17
      return {power, s * multiply_add(u + 420.218848700084392 / c2, u, 15129.192468702794 / c4),
              polynomial(u, {30.0109401493716821 / c1, 3361.96977551729619 / c3,
                             30258.384937405588 / c5})};
    }
  }
};

template <class T, int N>
MIXLET_INLINE Pack<T, N> exp(Pack<T, N> x) {
  const auto e = Exponential<T, N>::of(x);
  return e.power * ((e.q + e.p) / (e.q - e.p));
}

// exp(x) - 1, for x that is not negative.
template <class T, int N>
MIXLET_INLINE Pack<T, N> expm1(Pack<T, N> x) {
  const auto e = Exponential<T, N>::of(x);
  return multiply_add(e.power - 1.0, e.q + e.p, e.p + e.p) / (e.q - e.p);
}

// log(1 + x) for x from 0 to 1e300, as n log(2) + 2 atanh(s), where 1 + x = 2^n (1 + s) / (1 - s).
template <int N>
MIXLET_INLINE Pack<double, N> log1p_of_positive(Pack<double, N> x) {
  using V = Pack<double, N>;
  const V power = multiply_add(x, std::numbers::sqrt2, std::numbers::sqrt2) &
                  std::numeric_limits<double>::infinity();
  const V n = (shift_out_exponent(power) | 0x1p52) - (0x1p52 + 1023);
  const V s = (x + (1.0 - power)) / (x + (1.0 + power));
  const V series = polynomial(
      s * s, {2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3, 2.});
  return multiply_add(n, std::numbers::ln2, s * series);
}

template <class T, int N>
MIXLET_INLINE Pack<T, N> sigmoid(Pack<T, N> x) {
  const auto e = Exponential<T, N>::of(-x);
  return (e.q - e.p) / multiply_add(e.power, e.q + e.p, e.q - e.p);
}

// (exp(2x) - 1) / (exp(2x) + 1), with a numerator that does not cancel near zero.
template <class T, int N>
MIXLET_INLINE Pack<T, N> tanh(Pack<T, N> x) {
  using V = Pack<T, N>;
  const auto e = Exponential<T, N>::of_twice(clamp(x, V(-20.0), V(20.0)));
  const V less = e.power - 1.0, more = e.power + 1.0;
  return multiply_add(less, e.q, more * e.p) / multiply_add(more, e.q, less * e.p);
}

}  // namespace mixlet
