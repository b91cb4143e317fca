#include "mixture/quadrature.hpp"

#include "runtime/math/gauss_legendre.hpp"

namespace mixlet {

void Quadrature::load(Index row) {
  check_interrupt();
  mixture_->load(same_index(row));
  ruler_.measure(*mixture_, mixture_->family().period() / 2);
}

double Quadrature::integrate(double low, double high, FunctionRef<Lanes(const Lanes&)> integrand) {
  if (!(low < high && high - low < infinity)) return 0;
  const auto& rule = GaussLegendre<8>::rule();
  knots_.clear();
  ruler_.mark(low, high, 1.5, 0.5, knots_);
  Lanes sum = 0.0;
  for (std::size_t panel = 1; panel < knots_.size(); ++panel) {
    const double start = knots_[panel - 1], width = knots_[panel] - start;
    for (Index i = 0; i < std::ssize(rule.nodes); i += n_lanes) {
      const Lanes u = start + width * Lanes::load(&rule.nodes[i]);
      const Lanes dy =
          width * Lanes::load(&rule.weights[i]) * (mixture_->family().is_log ? exp(u) : 1.0);
      sum += integrand(u) * dy;
    }
  }
  return sum_lanes(sum);
}

double Quadrature::integrate_tail(double y, double side, bool squared) {
  const Lanes u = mixture_->to_working(y);
  const Tail here = mixture_->tail(u, side);
  const Range range = mixture_->reach(max(here.mass * (squared ? 1e-12 : 1e-30), 1e-300));
  const double low = first_of(range.low), high = first_of(range.high);
  const double start = std::min(std::max(first_of(u), low), high);
  ruler_.add(start, first_of(here.mass / here.rate));  // a far tail falls faster than its component
  const double inside =
      integrate(side > 0 ? low : start, side > 0 ? start : high, [&](const Lanes& v) {
        const Lanes mass = mixture_->tail(v, side).mass;
        return squared ? mass * mass : mass;
      });
  // Past the far end of the range, the tail is 1.
  return inside +
         std::max(0.0, side * (y - first_of(mixture_->from_working(side > 0 ? high : low))));
}

double Quadrature::excess(double y, double side) { return integrate_tail(y, side, false); }

double Quadrature::crps(double y) {
  if (!mixture_->family().is_periodic())
    return integrate_tail(y, 1, true) + integrate_tail(y, -1, true);
  // With distance measured around the circle, half circles take the place of half lines.
  const double half = mixture_->family().period() / 2, u = first_of(mixture_->to_working(y));
  return integrate(u, u + half,
                   [&](const Lanes& v) { return square(mixture_->mass(v, v + half)); });
}

}  // namespace mixlet
