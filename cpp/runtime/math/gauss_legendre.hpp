#pragma once

#include <array>
#include <cmath>
#include <numbers>

namespace mixlet {

// The N-point rule for integrals from 0 to 1.
template <int N>
struct GaussLegendre {
  std::array<double, N> nodes, weights;
  // Row i integrates, from 0 to node i, the polynomial through the values at the nodes.
  std::array<std::array<double, N>, N> partial_weights{};

  static const GaussLegendre& rule() {
    static const GaussLegendre instance;
    return instance;
  }

 private:
  // Newton's method on the Legendre polynomial.
  GaussLegendre() {
    for (int i = 0; i < N; ++i) {
      double x = std::cos(std::numbers::pi * (i + 0.75) / (N + 0.5)), slope = 0;
      for (int step = 0; step < 8; ++step) {
        double value = 1, lower = 0;
        for (int n = 1; n <= N; ++n) {
          const double next = ((2 * n - 1) * x * value - (n - 1) * lower) / n;
          lower = value;
          value = next;
        }
        slope = N * (x * value - lower) / (x * x - 1);
        x -= value / slope;
      }
      nodes[i] = (1 - x) / 2;
      weights[i] = 1 / ((1 - x * x) * slope * slope);
    }
    for (int i = 0; i < N; ++i) {
      for (int j = 0; j < N; ++j) {
        for (int q = 0; q < N; ++q)
          partial_weights[i][j] += nodes[i] * weights[q] * lagrange(j, nodes[i] * nodes[q]);
      }
    }
  }

  double lagrange(int j, double x) const {
    double product = 1;
    for (int m = 0; m < N; ++m) product *= m == j ? 1 : (x - nodes[m]) / (nodes[j] - nodes[m]);
    return product;
  }
};

}  // namespace mixlet
