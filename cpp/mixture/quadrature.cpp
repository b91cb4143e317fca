#include "mixture/quadrature.hpp"

#include "mixture/lattice.hpp"
#include "runtime/math/gauss_legendre.hpp"

namespace mixlet {
namespace {

// The integral by y of a mass, or of its square, as u goes from `from` to `to`. The mass is a tail,
// or on a circle that of the half which starts at u.
class Sweep {
 public:
  Sweep(Marginal& mixture, double direction, bool squared, double half_turn = 0)
      : mixture_(mixture),
        direction_(direction),
        squared_(squared),
        half_turn_(half_turn),
        bumps_(mixture.n_components() + 1) {
    for (Index k = 0; k < mixture.n_components(); ++k) resolve(mixture.bump(k), mixture.weight(k));
  }

  // Makes the panels narrow near a place, in the lanes where it has weight.
  void resolve(const Bump& bump, const Lanes& weight) {
    const Lanes counts = (weight > 0.0) & (bump.width > 0.0);
    bumps_[n_bumps_++] = {counts & bump.peak, select(counts, bump.width, infinity)};
  }

  Lanes mass_at(const Lanes& u) const {
    return half_turn_ > 0 ? mixture_.mass(u, u + half_turn_) : mixture_.tail(u, direction_).mass;
  }

  // The mass that the sweep ends with shows whether the densities were enough. They are not where a
  // component is narrower than rounding can resolve.
  Lanes integrate(const Lanes& from, const Lanes& to, const Lanes& first_mass,
                  const Lanes& last_mass) {
    const auto [integral, mass] = run(from, to, first_mass, /*is_exact=*/false);
    const Lanes is_off = abs(mass - last_mass) > 1e-9 * max(first_mass, last_mass);
    return any(is_off) ? select(is_off, run(from, to, first_mass, true).integral, integral)
                       : integral;
  }

 private:
  static constexpr int n_nodes = 16;
  using Nodes = std::array<Lanes, n_nodes>;

  struct Outcome {
    Lanes integral, mass;
  };

  Outcome run(Lanes u, const Lanes& to, Lanes mass, bool is_exact) {
    const auto& rule = GaussLegendre<n_nodes>::rule();
    Lanes integral = 0.0;
    Nodes points, gains;
    while (true) {
      const Lanes left = direction_ * (to - u), is_active = (left > 0.0) & (left < infinity);
      if (!any(is_active)) return {integral, mass};
      check_interrupt();
      const Lanes step = panel_width(u);
      const Lanes next = select(step < left, u + direction_ * step, to);
      const Lanes width = abs(next - u);
      for (int i = 0; i < n_nodes; ++i) points[i] = u + direction_ * rule.nodes[i] * width;
      find_gains(points, gains);

      Lanes sum = 0.0, gained = 0.0;
      for (int i = 0; i < n_nodes; ++i) {
        Lanes so_far = 0.0;
        for (int j = 0; j < n_nodes; ++j) so_far += rule.partial_weights[i][j] * gains[j];
        const Lanes here = is_exact ? mass_at(points[i]) : mass + width * so_far;
        const Lanes by_u = mixture_.family().is_log ? exp(points[i]) : 1.0;
        sum += rule.weights[i] * (squared_ ? here * here : here) * by_u;
        gained += rule.weights[i] * gains[i];
      }
      integral += is_active & (width * sum);
      mass += is_active & (width * gained);
      u = select(is_active, next, u);
    }
  }

  // How fast the mass grows along the sweep.
  void find_gains(const Nodes& points, Nodes& gains) {
    mixture_.rates(points, gains.data());
    if (half_turn_ == 0) return;
    Nodes opposite, entering;
    for (int i = 0; i < n_nodes; ++i) opposite[i] = points[i] + half_turn_;
    mixture_.rates(opposite, entering.data());
    for (int i = 0; i < n_nodes; ++i) gains[i] = entering[i] - gains[i];
  }

  // A panel may span a few widths of a bump, or more if it keeps its distance.
  Lanes panel_width(const Lanes& u) const {
    constexpr double by_width = 4, by_distance_ahead = 0.7, by_distance_behind = 2;
    const Family& family = mixture_.family();
    const double repeat = family.is_periodic() ? family.period() / 2 : infinity;
    Lanes width = infinity;
    for (Index k = 0; k < n_bumps_; ++k) {
      Lanes ahead = direction_ * (bumps_[k].peak - u), behind = -ahead;
      if (repeat < infinity) {
        ahead -= repeat * floor(ahead / repeat);
        behind = repeat - ahead;
      }
      const Lanes clearance = min(select(ahead < 0.0, infinity, by_distance_ahead * ahead),
                                  select(behind < 0.0, infinity, by_distance_behind * behind));
      width = min(width, max(by_width * bumps_[k].width, clearance));
    }
    return max(max(0x1p-52 * abs(u), 1e-300), width);
  }

  Marginal& mixture_;
  double direction_;
  bool squared_;
  double half_turn_;  // or 0 for a tail
  Scratch<Bump> bumps_;
  Index n_bumps_ = 0;
};

// The integral of the tail on one side, or its square, from the end of the support to y.
Lanes integrate_tail(Marginal& mixture, const Lanes& y, double side, bool squared) {
  if (mixture.family().is_discrete()) return sum_tail(mixture, y, side, squared);
  const Lanes u = mixture.to_working(y);
  const Tail here = mixture.tail(u, side);
  const auto [low, high] = mixture.reach(max(here.mass * (squared ? 1e-9 : 1e-30), 1e-300));
  const Lanes from = side > 0 ? low : high, to = clamp(u, low, high);
  Sweep sweep(mixture, side, squared);
  // A far tail falls faster than its component.
  sweep.resolve({to, here.mass / here.rate}, (here.mass < 0.01) & 1.0);
  const Lanes inside = sweep.integrate(from, to, sweep.mass_at(from), here.mass);
  // Past the far end of the range, the tail is 1.
  return inside + max(side * (y - mixture.from_working(side > 0 ? high : low)), 0.0);
}

}  // namespace

Lanes integrated_excess(Marginal& mixture, const Lanes& y, double side) {
  return integrate_tail(mixture, y, side, false);
}

Lanes integrated_crps(Marginal& mixture, const Lanes& y) {
  if (!mixture.family().is_periodic())
    return integrate_tail(mixture, y, 1, true) + integrate_tail(mixture, y, -1, true);
  // With distance measured around the circle, half circles take the place of half lines.
  const double half_turn = mixture.family().period() / 2;
  Sweep sweep(mixture, 1, true, half_turn);
  const Lanes u = mixture.to_working(y), mass = sweep.mass_at(u);
  return sweep.integrate(u, u + half_turn, mass, 1.0 - mass);
}

}  // namespace mixlet
