// The components of discrete targets. Their tails are P(Y <= u) and P(Y > u) where u is one of the
// values, and go on smoothly between those. `local` has only the log-probability.
#pragma once

#include "mixture/cells.hpp"
#include "mixture/components.hpp"
#include "runtime/math/negative_binomial.hpp"

namespace mixlet {

struct RoundedComponent {
  const Family* family;
  NormalComponent normal;
  Lanes center;

  RoundedComponent(const Family& family, const Parameters& given)
      : family(&family), normal(family, given), center(given.center) {}

  Lanes log_height(const Lanes& weight) const { return log(weight); }
  Local local(const Lanes& u) const {
    return {normal.log_mass(edge(u - family->step), edge(u)), 0.0, 0.0};
  }
  MIXLET_INLINE Tail tail(const Lanes& u, const Lanes& side) const {
    return normal.tail(edge(u), side);
  }
  Lanes mass(const Lanes& low, const Lanes& high) const {
    return normal.mass(edge(low), edge(high));
  }
  Bump bump() const {
    return {clamp(center, Lanes(family->low), Lanes(family->high)), normal.scale};
  }

  // About the nearest value, from the tails on either side of it.
  Moments moments() const {
    const double step = family->step;
    const Lanes middle = family->origin + step * floor((bump().peak - family->origin) / step + 0.5);
    Lanes first = 0.0, second = 0.0;
    for (const double direction : {1.0, -1.0}) {
      const Lanes start = middle - (direction < 0 ? step : 0);
      walk_cells(
          (direction > 0 ? family->high - middle : middle - family->low) / step, 1e-15,
          [&](const Lanes& j) { return tail(start + direction * step * j, -direction).mass; },
          [&](const Lanes&) { return max(2.0 * normal.scale, 0x1p-50 * abs(middle)) / step; },
          [&](const Lanes& j, const Lanes& times, const Lanes& mass) {
            first += direction * times * mass;
            second += (2.0 * j + 1.0) * times * mass;
          });
    }
    return {middle + step * first, step * step * max(second - first * first, 0.0)};
  }

 private:
  // Between u and the next value. The first and last values take all that is beyond them.
  MIXLET_INLINE Lanes edge(const Lanes& u) const {
    const Lanes edge = u + 0.5 * family->step;
    return select(edge < family->low, -infinity, select(edge > family->high, infinity, edge));
  }
};

// Its centre is the logarithm of its mean, and its scale the root of its dispersion.
struct CountComponent {
  NegativeBinomial<Lanes> law;
  Lanes center;

  CountComponent(const Family&, const Parameters& given)
      : law(given.center, given.scale), center(law.mean) {}

  Lanes log_height(const Lanes& weight) const { return log(weight); }
  Local local(const Lanes& u) const { return {law.at(u).log + count_constant(u), 0.0, 0.0}; }

  // `constant` is count_constant(inside(u)), which all components share.
  Tail tail(const Lanes& u, const Lanes& side, const Lanes& constant) const {
    const auto [mass, is_lower] = law.tail(inside(u), constant);
    const Lanes is_off = (u < 0.0) | (u > most);
    const Lanes known = select(is_off, 0.0, mass);
    return {select(select(is_off, u < 0.0, is_lower) ^ (side < 0.0), known, 1.0 - known), 0.0};
  }
  Tail tail(const Lanes& u, const Lanes& side) const {
    return tail(u, side, count_constant(inside(u)));
  }
  Lanes mass(const Lanes& low, const Lanes& high) const {
    return mass_from_tails(*this, low, high);
  }
  Bump bump() const {
    return {law.mean * max(1.0 - law.dispersion, 0.0), sqrt(moments().variance)};
  }
  Moments moments() const { return {law.mean, law.mean * (1.0 + law.dispersion * law.mean)}; }

  static Lanes inside(const Lanes& u) { return select(u > most, 0.0, max(u, 0.0)); }

 private:
  static constexpr double most = 1e150;
};

}  // namespace mixlet
