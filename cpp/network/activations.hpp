// Each activation gives its value z = h(a), and its slope h'(a) and bend h''(a) from what the
// forward pass kept: z, and for those that need it a second number, the memo.
#pragma once

#include "network/plan.hpp"
#include "runtime/math/exponential.hpp"
#include "runtime/math/sine.hpp"

namespace mixlet {

struct Identity {
  static constexpr bool keeps_memo = false;
  template <class V>
  MIXLET_INLINE static V value(V a, V&) {
    return a;
  }
  template <class V>
  MIXLET_INLINE static V slope(V, V) {
    return 1.0;
  }
  template <class V>
  MIXLET_INLINE static V bend(V, V) {
    return 0.0;
  }
};

struct Tanh {
  static constexpr bool keeps_memo = false;
  template <class V>
  MIXLET_INLINE static V value(V a, V&) {
    return tanh(a);
  }
  template <class V>
  MIXLET_INLINE static V slope(V z, V) {
    return 1.0 - z * z;
  }
  template <class V>
  MIXLET_INLINE static V bend(V z, V) {
    return -2.0 * z * (1.0 - z * z);
  }
};

struct Sigmoid {
  static constexpr bool keeps_memo = false;
  template <class V>
  MIXLET_INLINE static V value(V a, V&) {
    return sigmoid(a);
  }
  template <class V>
  MIXLET_INLINE static V slope(V z, V) {
    return z * (1.0 - z);
  }
  template <class V>
  MIXLET_INLINE static V bend(V z, V) {
    return z * (1.0 - z) * (1.0 - 2.0 * z);
  }
};

struct Relu {
  static constexpr bool keeps_memo = false;
  template <class V>
  MIXLET_INLINE static V value(V a, V&) {
    return select(a < 0.0, 0.0, a);
  }
  template <class V>
  MIXLET_INLINE static V slope(V z, V) {
    return select(z > 0.0, 1.0, 0.0);
  }
  template <class V>
  MIXLET_INLINE static V bend(V, V) {
    return 0.0;
  }
};

struct Silu {
  static constexpr bool keeps_memo = true;
  template <class V>
  MIXLET_INLINE static V value(V a, V& gate) {
    return a * (gate = sigmoid(a));
  }
  template <class V>
  MIXLET_INLINE static V slope(V z, V gate) {
    return gate + z * (1.0 - gate);
  }
  template <class V>
  MIXLET_INLINE static V bend(V z, V gate) {
    return (1.0 - gate) * (2.0 * gate + z * (1.0 - 2.0 * gate));
  }
};

struct Sin {
  static constexpr bool keeps_memo = true;
  template <class V>
  MIXLET_INLINE static V value(V a, V& cosine) {
    return sin_and_cos(a, cosine);
  }
  template <class V>
  MIXLET_INLINE static V slope(V, V cosine) {
    return cosine;
  }
  template <class V>
  MIXLET_INLINE static V bend(V z, V) {
    return -z;
  }
};

// Calls f with the activation's formulas.
template <class F>
void with_activation(Activation activation, const F& f) {
  switch (activation) {
    case Activation::identity:
      return f(Identity{});
    case Activation::tanh:
      return f(Tanh{});
    case Activation::sigmoid:
      return f(Sigmoid{});
    case Activation::relu:
      return f(Relu{});
    case Activation::silu:
      return f(Silu{});
    case Activation::sin:
      return f(Sin{});
  }
}

}  // namespace mixlet
