// The incomplete beta function, on packs.
#pragma once

#include "runtime/math/pack.hpp"

namespace mixlet {

template <class V>
struct BetaTail {
  V mass;
  V is_lower;  // a mask: whether that is I_x(a, b), and not its complement
};

// Returns whichever side of x converges faster. y is 1 - x, and `kernel` is x^a y^b / B(a, b).
//
// This is the even part of the continued fraction DLMF 8.17.22, written in y so that nothing
// cancels when a or b is huge.
template <class V>
BetaTail<V> beta_tail(const V& given_a, const V& given_b, const V& given_x, const V& given_y,
                      const V& kernel) {
  const V is_lower = given_x * (given_b + 1.0) < given_y * (given_a + 1.0);
  const V a = select(is_lower, given_a, given_b), b = select(is_lower, given_b, given_a);
  const V x = select(is_lower, given_x, given_y), y = select(is_lower, given_y, given_x);
  const V lead = a * y - b * x + 1.0;
  V behind = 1.0 / (a + 1.0);
  // The last two convergents, scaled so that the later one's denominator is 1.
  V fraction = a * behind * lead, earlier_numerator = 1.0, earlier_denominator = 0.0;
  V active = kernel > 0.0;
  for (double m = 1; m < 1e6 && any(active); ++m) {
    const V ahead = 1.0 / (a + (2 * m + 1)), part = m * (b - m) * x * behind;
    const V numerator = (a + (m - 1)) * behind * (a + b + (m - 1)) * x * part;
    const V denominator = m + part + (a + m) * ahead * (lead + m * (1.0 + y));
    const V inverse = 1.0 / (denominator + numerator * earlier_denominator);
    const V next = (denominator * fraction + numerator * earlier_numerator) * inverse;
    earlier_numerator = fraction * inverse;
    earlier_denominator = inverse;
    behind = ahead;
    const V has_moved = abs(next - fraction) > 1e-15 * fraction;
    fraction = select(active, next, fraction);
    active = active & has_moved;
  }
  return {kernel / fraction, is_lower};
}

}  // namespace mixlet
