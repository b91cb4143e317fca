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

// The density of y = exp(u) has the extra factor 1 / y.
struct LogNormalComponent : NormalComponent {
  using NormalComponent::NormalComponent;

  Local local(const Lanes& u) const {
    const Local normal = NormalComponent::local(u);
    return {normal.log - u, normal.slope - 1.0, normal.bend};
  }
  Bump bump() const { return {center - scale * scale, scale}; }
  Moments moments() const {
    const Lanes mean = exp(center + 0.5 * scale * scale);
    return {mean, mean * mean * expm1(scale * scale)};
  }
};

struct TruncatedComponent : NormalComponent {
  double low, high;
  LogMass<Lanes> whole;

  TruncatedComponent(const Family& family, const Parameters& given)
      : NormalComponent(family, given),
        low(family.low),
        high(family.high),
        whole(normal_log_mass(Lanes(low), Lanes(high), center, inverse)) {}

  Lanes log_height(const Lanes& weight) const {
    return NormalComponent::log_height(weight) - whole.log;
  }

  Tail tail(const Lanes& u, const Lanes& side) const {
    return {mass(select(side > 0.0, low, u), select(side > 0.0, u, high)),
            normal_peak * inverse * exp(local(u).log - whole.log)};
  }
  Lanes mass(const Lanes& from, const Lanes& to) const {
    return (from < to) & min(exp(log_mass(from, to)), 1.0);
  }
  Lanes log_mass(const Lanes& from, const Lanes& to) const {
    return NormalComponent::log_mass(from, to) - whole.log;
  }

  // Beyond a bound, a component is a steep slope against it.
  Bump bump() const {
    const Lanes peak = inside(center);
    return {peak, min(scale / max(abs(peak - center) * inverse, 1.0), high - low)};
  }
  Moments moments() const {
    const Lanes variance = scale * scale * (1.0 + whole.by_log_scale - square(whole.by_center));
    return {inside(center + scale * whole.by_center),
            clamp(variance, Lanes(0.0), square(bump().width))};
  }
  Range reach(const Lanes& depth) const {
    return {inside(center) - depth * scale, inside(center) + depth * scale};
  }

  Lanes inside(const Lanes& u) const { return clamp(u, Lanes(low), Lanes(high)); }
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
