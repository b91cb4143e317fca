// A number with its derivative along one direction. Running a loss's delta code on these gives its
// exact curvature, so no loss has to spell that out.
#pragma once

#include "runtime/math/exponential.hpp"
#include "runtime/math/sine.hpp"

namespace mixlet {

template <class V>
struct Dual {
  using Scalar = typename V::Scalar;

  V value, tangent;

  Dual() = default;
  Dual(const V& value, const V& tangent) : value(value), tangent(tangent) {}
  Dual(const V& constant) : value(constant), tangent(0.0) {}
  Dual(double constant) : value(constant), tangent(0.0) {}

  friend Dual operator-(const Dual& a) { return {-a.value, -a.tangent}; }
  friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.tangent + b.tangent};
  }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, a.tangent - b.tangent};
  }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, a.tangent * b.value + a.value * b.tangent};
  }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const V inverse = 1.0 / b.value, ratio = a.value * inverse;
    return {ratio, (a.tangent - ratio * b.tangent) * inverse};
  }
  Dual& operator+=(const Dual& other) { return *this = *this + other; }
  Dual& operator-=(const Dual& other) { return *this = *this - other; }
  Dual& operator*=(const Dual& other) { return *this = *this * other; }

  friend Dual exp(const Dual& a) {
    const V result = exp(a.value);
    return {result, result * a.tangent};
  }
  friend Dual log(const Dual& a) { return {log(a.value), a.tangent / a.value}; }
  friend Dual log1p(const Dual& a) { return {log1p(a.value), a.tangent / (1.0 + a.value)}; }
  friend Dual sigmoid(const Dual& a) { return 1.0 / (1.0 + exp(-a)); }

  friend Dual sin_pi(const Dual& a) {
    return {sin_pi(a.value), std::numbers::pi * sin_pi(a.value + 0.5) * a.tangent};
  }
  friend Dual multiply_add(const Dual& a, const Dual& b, const Dual& c) { return a * b + c; }

  friend V operator<(const Dual& a, const Dual& b) { return a.value < b.value; }
  friend V operator>(const Dual& a, const Dual& b) { return a.value > b.value; }
  friend V operator==(const Dual& a, const Dual& b) { return a.value == b.value; }
  friend Dual select(const V& mask, const Dual& a, const Dual& b) {
    return {select(mask, a.value, b.value), select(mask, a.tangent, b.tangent)};
  }
  friend Dual min(const Dual& a, const Dual& b) { return select(b < a, b, a); }
  friend Dual max(const Dual& a, const Dual& b) { return select(b > a, b, a); }
};

}  // namespace mixlet
