#pragma once

#include "runtime/math/exponential.hpp"

namespace mixlet {

// The sum of exp(scores) is exp(shift) * sum, where 1 <= sum <= n.
template <class V>
struct ScaledSum {
  V shift, sum;
};

// Writes softmax(scores) to `shares`, which may be `scores` itself.
template <class V>
MIXLET_INLINE ScaledSum<V> softmax(const V* scores, Index n, V* shares) {
  V shift = scores[0];
  for (Index k = 1; k < n; ++k) shift = max(shift, scores[k]);
  V sum = 0.0;
  for (Index k = 0; k < n; ++k) sum += shares[k] = exp(scores[k] - shift);
  const V inverse = 1.0 / sum;
  for (Index k = 0; k < n; ++k) shares[k] *= inverse;
  return {shift, sum};
}

}  // namespace mixlet
