// One component of each family, in each lane. All have the members that NormalComponent has.
#pragma once

#include "mixture/marginal.hpp"
#include "runtime/normal.hpp"

namespace mixlet {

struct Parameters {
  Lanes center, scale;
};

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

  Bump bump() const { return {center, scale}; }
  Moments moments() const { return {center, scale * scale}; }

  // `depth` is sqrt(-2 log(mass)), beyond which a standard normal has less than that mass.
  Range reach(const Lanes& depth) const { return {center - depth * scale, center + depth * scale}; }
};

}  // namespace mixlet
