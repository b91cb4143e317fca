// The negative binomial distribution, on packs. With mean mu and dispersion a, its variance is
// mu + a mu^2. Its probabilities are written with Stirling's remainder, so that they keep their
// digits for huge counts and in Poisson's limit, where a difference of log-gammas would not.
#pragma once

#include "runtime/math/beta.hpp"
#include "runtime/math/normal.hpp"

namespace mixlet {

// It is part - log(divisor). A sum of several then needs only one logarithm.
template <class V>
struct Remainder {
  V part, slope, divisor = 1.0;
};

// log Gamma(x) - ((x - 1/2) log x - x + log(2 pi) / 2), for x > 0.
template <class V>
MIXLET_INLINE Remainder<V> stirling_remainder(const V& x) {
  constexpr int n = is_float<V> ? 3 : 9;  // from here on, the series is enough
  const auto is_small = x < n;
  const V w = 1.0 / select(is_small, x + n, x), u = w * w;
  Remainder<V> sum;
  if constexpr (is_float<V>) {
    sum = {w * polynomial(u, {-1. / 1680, 1. / 1260, -1. / 360, 1. / 12}),
           u * polynomial(u, {1. / 240, -1. / 252, 1. / 120, -1. / 12})};
  } else {
    sum = {w * polynomial(u, {1. / 156, -691. / 360360, 1. / 1188, -1. / 1680, 1. / 1260, -1. / 360,
                              1. / 12}),
           u * polynomial(u, {-1. / 12, 691. / 32760, -1. / 132, 1. / 240, -1. / 252, 1. / 120,
                              -1. / 12})};
  }
  if (!any(is_small)) return sum;
  const V small = select(is_small, x, V(1.0)), inverse = 1.0 / small;
  V product = 1.0, slope = 0.0;  // of (x + 1) ... (x + n - 1), over x^(n - 1) at the end
  V power = 1.0;
  for (int i = 1; i < n; ++i) {
    slope = slope * (small + i) + product;
    product *= small + i;
    power *= inverse;
  }
  const V growth = log(1.0 + n * inverse);
  return {sum.part + select(is_small, (small + (n - 0.5)) * growth - n, V(0.0)),
          sum.slope + select(is_small, growth - 0.5 * (w + inverse) - slope / product, V(0.0)),
          select(is_small, product * power, V(1.0))};
}

// log(ratio), with all its digits near 1 too, given that `excess` is ratio - 1.
template <class V>
MIXLET_INLINE V log_of_ratio(const V& ratio, const V& excess) {
  return log(ratio) +
         select(square(excess) < 0.01, (excess - (ratio - 1.0)) * (1.0 - excess), V(0.0));
}

// The part of the log-probability that depends only on the count k.
template <class V>
V count_constant(const V& k) {
  const V positive = select(k > 0.0, k, V(1.0));
  const Remainder<V> rest = stirling_remainder(positive);
  return select(k > 0.0, -0.5 * log(positive / square(rest.divisor)) - half_log_two_pi - rest.part,
                V(0.0));
}

template <class V>
class NegativeBinomial {
 public:
  // `scale` is the root of the dispersion.
  MIXLET_INLINE NegativeBinomial(const V& log_mean, const V& scale)
      : mean(exp(clamp(log_mean, V(is_float<V> ? -40 : -300), V(is_float<V> ? 40 : 300)))),
        dispersion(square(clamp(scale, V(is_float<V> ? 1e-5 : 1e-15), V(1e4)))),
        size_(1.0 / dispersion),
        p_(1.0 / (1.0 + dispersion * mean)),
        of_size_(stirling_remainder(size_)) {}

  struct LogProbability {
    V log;  // without count_constant
    V by_log_mean, by_log_scale;
  };

  // k need not be whole.
  MIXLET_INLINE LogProbability at(const V& k) const {
    const V miss = k - mean, pull = miss * p_, excess = pull * dispersion;
    const V growth = 1.0 + k * dispersion, stretch = log_of_ratio(growth * p_, excess);
    const V inverse = 1.0 / mean, ratio = select(k > 0.0, k * inverse, V(1.0));
    const Remainder<V> of_sum = stirling_remainder(k + size_);
    return {(k + size_) * stretch - k * log_of_ratio(ratio, miss * inverse) -
                0.5 * log(growth * square(of_sum.divisor / of_size_.divisor)) +
                (of_sum.part - of_size_.part),
            pull,
            2.0 * size_ * (excess - stretch + of_size_.slope - of_sum.slope) + 1.0 / growth - 1.0};
  }

  // The lower side is P(Y <= k).
  BetaTail<V> tail(const V& k, const V& constant) const {
    const V q = dispersion * mean * p_;
    return beta_tail(size_, k + 1.0, p_, q, exp(at(k).log + constant) * (k + size_) * q);
  }

  V mean, dispersion;

 private:
  V size_, p_;
  Remainder<V> of_size_;
};

}  // namespace mixlet
