// Sums over the values of a discrete target, in a time that does not grow with their number.
//
// A tail's mass goes on smoothly between the values. So where it changes slowly, the sum over a
// panel of 2^j of them is Gauss's rule for the discrete uniform distribution.
#pragma once

#include <cmath>

#include "mixture/lanes.hpp"
#include "runtime/math/gauss_legendre.hpp"

namespace mixlet {

// For a panel of N cells, a node is at (N - 1 + N x) / 2, and counts N w times.
struct CellRule {
  static constexpr int n_nodes = 8, first_level = 4, last_level = 30;  // beyond, it is Legendre's
  std::array<double, n_nodes> x, w;

  static const CellRule& of(int level) {
    static const auto rules = [] {
      std::array<CellRule, last_level + 1> all{};
      for (int j = first_level; j <= last_level; ++j) all[j].solve(std::ldexp(1.0, j));
      return all;
    }();
    return rules[std::min(level, last_level)];
  }

 private:
  // Newton's method on Gram's polynomial.
  void solve(double N) {
    for (int i = 0; i < n_nodes; ++i) {
      x[i] = 2 * GaussLegendre<n_nodes>::rule().nodes[i] - 1;
      for (int step = 0; step < 20; ++step) {
        double value = 1, lower = 0, slope = 0, lower_slope = 0, norm = 1, sum = 0;
        for (int m = 0; m < n_nodes; ++m) {
          const double beta = m > 0 ? m * m * (1 - m * m / (N * N)) / (4 * m * m - 1) : 1;
          sum += value * value / (norm *= beta);
          lower_slope = std::exchange(slope, value + x[i] * slope - beta * lower_slope);
          lower = std::exchange(value, x[i] * value - beta * lower);
        }
        x[i] -= value / slope;
        w[i] = 1 / sum;
      }
    }
  }
};

// Walks over up to `count` cells, j = 0, 1, ..., along which mass_at(j) falls, until that is below
// `negligible` times the first. A panel that starts at j has at most width_at(j) cells. It calls
// add(j, times, mass) at each node.
template <class Mass, class Width, class Add>
void walk_cells(const Lanes& count, double negligible, const Mass& mass_at, const Width& width_at,
                const Add& add) {
  constexpr int n_nodes = CellRule::n_nodes;
  Lanes start = 0.0, active = count > 0.5, enough = 0.0;
  while (any(active)) {
    check_interrupt();
    const Lanes room = active & min(count - start, max(0x1p-40 * start, width_at(start)));
    const Lanes is_wide = room >= 1 << CellRule::first_level;
    std::array<const CellRule*, n_lanes> rules;
    Lanes size = n_nodes;
    if (any(is_wide)) {
      const LaneValues rooms = values_of(select(is_wide, room, n_nodes));
      size = by_lane([&](Index i) {
        const int level = std::min(std::ilogb(rooms[i]), 1000);
        rules[i] = &CellRule::of(level);
        return std::ldexp(1.0, level);
      });
    }
    for (int node = 0; node < n_nodes && any(active); ++node) {
      Lanes j = start + node, times = 1.0;
      if (any(is_wide)) {  // the rule's nodes descend
        const auto entry = [&](const auto& of) {
          return by_lane([&](Index i) { return (rules[i]->*of)[n_nodes - 1 - node]; });
        };
        j = select(is_wide, start + 0.5 * (size - 1.0 + size * entry(&CellRule::x)), j);
        times = select(is_wide, size * entry(&CellRule::w), times);
      }
      active = active & (j < count - 0.5);
      const Lanes mass = active & mass_at(active & j);
      add(active & j, active & times, mass);
      enough = max(enough, negligible * mass);
      active = active & (mass > enough);
    }
    start += size;
    active = active & (start < min(count - 0.5, 1e300));
  }
}

}  // namespace mixlet
