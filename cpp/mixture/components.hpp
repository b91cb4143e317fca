// One component of each family, in each lane. All have NormalComponent's members but log_mass.
#pragma once

#include <cmath>

#include "mixture/marginal.hpp"
#include "runtime/math/gauss_legendre.hpp"
#include "runtime/math/normal.hpp"
#include "runtime/math/sine.hpp"
#include "runtime/math/student_t.hpp"
#include "runtime/math/von_mises.hpp"

namespace mixlet {

struct Parameters {
  Lanes center, scale, dof;
};

// The difference of the smaller tails, which does not cancel far from the component.
template <class Component>
Lanes mass_from_tails(const Component& component, const Lanes& low, const Lanes& high) {
  const Lanes side = select(low > component.center, -1.0, 1.0);
  return side * (component.tail(high, side).mass - component.tail(low, side).mass);
}

// Beyond a bound, a component is a steep slope against it.
inline Bump within(const Bump& bump, double low, double high) {
  const Lanes peak = clamp(bump.peak, Lanes(low), Lanes(high));
  return {peak, min(bump.width / max(abs(peak - bump.peak) / bump.width, 1.0), high - low)};
}

struct NormalComponent {
  Lanes center, scale, inverse;

  NormalComponent(const Family&, const Parameters& given)
      : center(given.center), scale(given.scale), inverse(1.0 / given.scale) {}

  // The log-density is log_height(1) + local(u).log.
  Lanes log_height(const Lanes& weight) const { return log(weight * inverse) - half_log_two_pi; }

  MIXLET_INLINE Local local(const Lanes& u) const {
    const Lanes z = (u - center) * inverse;
    return {-0.5 * z * z, -z * inverse, -inverse * inverse};
  }

  MIXLET_INLINE Tail tail(const Lanes& u, const Lanes& side) const {
    const Lanes z = side * (u - center) * inverse;
    const Lanes bell = exp(-0.5 * z * z);
    const Lanes smaller = bell * scaled_normal_tail(abs(z));
    return {select(z < 0.0, smaller, 1.0 - smaller), normal_peak * inverse * bell};
  }

  Lanes mass(const Lanes& low, const Lanes& high) const {
    return mass_from_tails(*this, low, high);
  }
  Lanes log_mass(const Lanes& low, const Lanes& high) const {
    return normal_log_mass(low, high, center, inverse).log;
  }
  Bump bump() const { return {center, scale}; }
  Moments moments() const { return {center, scale * scale}; }

  // `depth` is sqrt(-2 log(mass)), beyond which a standard normal has less than that mass.
  Range reach(const Lanes& depth) const { return {center - depth * scale, center + depth * scale}; }
};

// The density of y = exp(u) - shift has the extra factor exp(-u).
struct LogNormalComponent : NormalComponent {
  double shift;

  LogNormalComponent(const Family& family, const Parameters& given)
      : NormalComponent(family, given), shift(family.shift) {}

  Local local(const Lanes& u) const {
    const Local normal = NormalComponent::local(u);
    return {normal.log - u, normal.slope - 1.0, normal.bend};
  }
  Bump bump() const { return {center - scale * scale, scale}; }
  Moments moments() const {
    const Lanes mean = exp(center + 0.5 * scale * scale);
    return {mean - shift, mean * mean * expm1(scale * scale)};
  }
};

struct TruncatedComponent : NormalComponent {
  double low, high;
  LogMass<Lanes> whole;
  Lanes below, above, gain;  // the masses that are cut off, and 1 over what is left

  TruncatedComponent(const Family& family, const Parameters& given)
      : NormalComponent(family, given),
        low(family.low),
        high(family.high),
        whole(normal_log_mass(Lanes(low), Lanes(high), center, inverse)),
        below(low > -infinity ? NormalComponent::tail(low, 1.0).mass : 0.0),
        above(high < infinity ? NormalComponent::tail(high, -1.0).mass : 0.0),
        gain(exp(-whole.log)) {}

  Lanes log_height(const Lanes& weight) const {
    return NormalComponent::log_height(weight) - whole.log;
  }

  MIXLET_INLINE Tail tail(const Lanes& u, const Lanes& side) const {
    const Tail uncut = NormalComponent::tail(u, side);
    const Lanes cut = select(side > 0.0, below, above), left = uncut.mass - cut;
    const Lanes is_whole = u == select(side > 0.0, high, low);
    const Tail quick{select(is_whole, 1.0, min(left * gain, 1.0)), uncut.rate * gain};
    const Lanes cancels = (left < 1e-3 * cut) | (gain > 1e100);
    return any(cancels) ? careful_tail(u, side, cancels, quick) : quick;
  }
  [[gnu::noinline]] Tail careful_tail(const Lanes& u, const Lanes& side, const Lanes& is_needed,
                                      const Tail& quick) const {
    const Lanes exact = mass(select(side > 0.0, low, u), select(side > 0.0, u, high));
    return {select(is_needed, exact, quick.mass),
            select(is_needed, normal_peak * inverse * exp(local(u).log - whole.log), quick.rate)};
  }
  Lanes mass(const Lanes& from, const Lanes& to) const {
    return (from < to) & min(exp(log_mass(from, to)), 1.0);
  }
  Lanes log_mass(const Lanes& from, const Lanes& to) const {
    return NormalComponent::log_mass(from, to) - whole.log;
  }

  Bump bump() const { return within(NormalComponent::bump(), low, high); }
  Moments moments() const {
    const Moments closed{inside(center + scale * whole.by_center),
                         scale * scale * (1.0 + whole.by_log_scale - square(whole.by_center))};
    // That cancels where only a sliver of the normal is left, so there it is integrated.
    const auto [peak, width] = bump();
    const Lanes is_sliver = width < 0.05 * scale;
    if (!any(is_sliver)) return closed;
    const Lanes from = max(low - peak, -38.0 * width), to = min(high - peak, 38.0 * width);
    const auto& rule = GaussLegendre<28>::rule();
    Lanes sum = 0.0, first = 0.0, second = 0.0;
    for (std::size_t i = 0; i < rule.nodes.size(); ++i) {
      const Lanes x = from + rule.nodes[i] * (to - from);
      const Lanes mass =
          rule.weights[i] * exp(-x * inverse * (0.5 * x + (peak - center)) * inverse);
      sum += mass, first += mass * x, second += mass * x * x;
    }
    return {select(is_sliver, peak + first / sum, closed.mean),
            select(is_sliver, second / sum - square(first / sum), closed.variance)};
  }
  Range reach(const Lanes& depth) const {
    return {inside(center) - depth * scale, inside(center) + depth * scale};
  }

  Lanes inside(const Lanes& u) const { return clamp(u, Lanes(low), Lanes(high)); }
};

struct TruncatedLogComponent : TruncatedComponent {
  const Family* family;

  TruncatedLogComponent(const Family& family, const Parameters& given)
      : TruncatedComponent(family, given), family(&family) {}

  Local local(const Lanes& u) const { return uncut().local(u); }
  Bump bump() const { return within(uncut().bump(), low, high); }

  // Each power of exp(u) moves the normal by its variance.
  Moments moments() const {
    const Lanes variance = square(scale);
    const auto log_share = [&](double power) {
      return normal_log_mass(Lanes(low), Lanes(high), center + power * variance, inverse).log -
             whole.log;
    };
    const Lanes first = log_share(1), mean = exp(center + 0.5 * variance + first);
    return {clamp(mean - family->shift, Lanes(family->least), Lanes(family->most)),
            mean * mean * expm1(max(variance + log_share(2) - 2.0 * first, 0.0))};
  }

 private:
  LogNormalComponent uncut() const { return {*family, {center, scale, 0.0}}; }
};

// Only its moments know of the point masses on the ends.
template <class Unclipped>
struct ClippedComponent : Unclipped {
  const Family* family;

  ClippedComponent(const Family& family, const Parameters& given)
      : Unclipped(family, given), family(&family) {}

  Bump bump() const { return within(Unclipped::bump(), family->low, family->high); }

  Moments moments() const {
    using Between = std::conditional_t<std::is_same_v<Unclipped, LogNormalComponent>,
                                       TruncatedLogComponent, TruncatedComponent>;
    const Between between(*family, {this->center, this->scale, 0.0});
    const Moments inner = between.moments();
    const Lanes share = exp(between.whole.log);
    const auto weigh = [](const Lanes& mass, const Lanes& x) { return (mass > 0.0) & (mass * x); };
    const auto average = [&](const auto& f) {
      return weigh(between.below, f(family->least)) + weigh(share, f(inner.mean)) +
             weigh(between.above, f(family->most));
    };
    const Lanes mean = average([](const Lanes& y) { return y; });
    return {mean, weigh(share, inner.variance) +
                      average([&](const Lanes& y) { return square(y - mean); })};
  }
};

struct StudentComponent {
  Lanes center, scale, inverse, nu, inverse_nu, log_peak;

  StudentComponent(const Family&, const Parameters& given)
      : center(given.center),
        scale(given.scale),
        inverse(1.0 / scale),
        nu(given.dof),
        inverse_nu(1.0 / nu),
        log_peak(student_log_peak(inverse_nu)) {}

  Lanes log_height(const Lanes& weight) const { return log(weight * inverse) + log_peak; }

  Local local(const Lanes& u) const {
    const Lanes z = (u - center) * inverse, pull = (nu + 1.0) / (nu + z * z) * inverse;
    const Lanes ratio = z * z * inverse_nu;
    const Lanes stretch = select(ratio > 1e300, infinity, log1p_of_positive(ratio));
    return {-0.5 * (nu + 1.0) * stretch, -pull * z, -pull * inverse * (nu - z * z) / (nu + z * z)};
  }

  Tail tail(const Lanes& u, const Lanes& side) const {
    const Lanes z = clamp(side * (u - center) * inverse, Lanes(-1e150), Lanes(1e150));
    const Lanes density = exp(log_peak + local(u).log);
    const Lanes smaller = student_tail(abs(z), nu, density);
    return {select(z < 0.0, smaller, 1.0 - smaller), density * inverse};
  }

  Lanes mass(const Lanes& low, const Lanes& high) const {
    return mass_from_tails(*this, low, high);
  }
  Bump bump() const { return {center, scale}; }
  Moments moments() const { return {center, scale * scale * nu / (nu - 2.0)}; }
  Range reach(const Lanes& depth) const {
    const Lanes distance = scale * sqrt(nu * expm1(depth * depth / nu));
    return {center - distance, center + distance};
  }
};

struct VonMisesComponent {
  double low, high, period;
  Lanes center, scale, kappa, log_peak;

  VonMisesComponent(const Family& family, const Parameters& given)
      : low(family.low),
        high(family.high),
        period(family.period()),
        center(given.center),
        scale(given.scale),
        kappa(1.0 / square(radians() * scale)),
        log_peak(von_mises_log_peak(kappa)) {}

  double radians() const { return 2 * std::numbers::pi / period; }

  Lanes log_height(const Lanes& weight) const { return log(weight / period) + log_peak; }

  Local local(const Lanes& u) const {
    const Lanes turns = (u - center) / period, versine = 2.0 * square(sin_pi(turns));
    return {-kappa * versine, -kappa * radians() * sin_pi(2.0 * turns),
            kappa * square(radians()) * (versine - 1.0)};
  }

  Tail tail(const Lanes& u, const Lanes& side) const {
    return {mass(select(side > 0.0, low, u), select(side > 0.0, u, high)),
            exp(log_peak + local(u).log) / period};
  }

  // The arc may run past the end of the range.
  Lanes mass(const Lanes& from, const Lanes& to) const {
    const auto [centers_before, rest_before] = cumulative(from);
    const auto [centers, rest] = cumulative(to);
    return select(to - from < period, max((centers - centers_before) + (rest - rest_before), 0.0),
                  1.0);
  }

  Bump bump() const { return {center, min(scale, period / 8)}; }
  // The variance is -2 log of the mean resultant's length, which for a narrow one is the usual.
  Moments moments() const {
    return {center, -2.0 * log1p(-min(von_mises_dispersion(kappa), 1.0)) / square(radians())};
  }
  Range reach(const Lanes&) const { return {low, high}; }

 private:
  // The CDF around and around the circle, as the number of times that the center has been passed
  // and a remainder: the two would cancel if added.
  std::pair<Lanes, Lanes> cumulative(const Lanes& u) const {
    const Lanes turns = (u - center) / period, nearest = floor(turns + 0.5),
                offset = turns - nearest;
    const Lanes beyond = mass_to_antipode(abs(offset));
    return {nearest + ((offset >= 0.0) & 1.0), select(offset >= 0.0, -beyond, beyond)};
  }

  // By quadrature, up to where the density has fallen by a factor of exp(38).
  Lanes mass_to_antipode(const Lanes& turns) const {
    const LaneValues sines = values_of(min(sqrt(square(sin_pi(turns)) + 19.0 / kappa), 1.0));
    const Lanes length =
        max(by_lane([&](Index i) { return std::asin(sines[i]) / std::numbers::pi; }) - turns, 0.0);
    const auto& rule = GaussLegendre<28>::rule();
    Lanes sum = 0.0;
    for (std::size_t i = 0; i < rule.nodes.size(); ++i) {
      sum += rule.weights[i] *
             exp(log_peak - 2.0 * kappa * square(sin_pi(turns + rule.nodes[i] * length)));
    }
    return sum * length;
  }
};

}  // namespace mixlet
