// One target's mixture in each lane. Queries are written over this, and so serve every family.
//
// Positions u are on the family's working scale, but densities are those of y.
#pragma once

#include <memory>
#include <span>

#include "mixture/batch.hpp"
#include "mixture/lanes.hpp"

namespace mixlet {

// A log-density, and its first two derivatives by u.
struct Local {
  Lanes log, slope, bend;
};

// The mass on one side of u, and its rate of change with u.
struct Tail {
  Lanes mass, rate;
};

struct Moments {
  Lanes mean, variance;
};

// Where a component's density peaks, and over what distance it changes.
struct Bump {
  Lanes peak, width;
};

struct Range {
  Lanes low, high;
};

class Marginal {
 public:
  static std::unique_ptr<Marginal> make(const Batch& batch, Index target);
  virtual ~Marginal() = default;

  // Puts the given rows into the lanes: whole, or with `chosen`, just that component of each.
  virtual void load(const LaneIndices& rows, const LaneIndices* chosen = nullptr) = 0;

  const Family& family() const { return family_; }
  Index n_components() const { return n_components_; }
  const Lanes& weight(Index k) const { return weights_[k]; }

  // Of each component. add_log_densities leaves out the weights unless `weighted`.
  virtual void add_log_densities(const Lanes& u, bool weighted, Lanes* logs) = 0;
  // The log-probabilities of an interval, where `wanted`. For normal ones they do not underflow.
  virtual void add_log_masses(const Range& range, const Lanes& wanted, Lanes* logs) const = 0;
  virtual void expand(const Lanes& u, bool weighted, Local* components) = 0;
  virtual Bump bump(Index k) const = 0;
  virtual Moments moments(Index k) const = 0;  // of y

  // Of the mixture. `side` is 1 for the mass below u, and -1 for that above.
  virtual Local local(const Lanes& u) = 0;
  virtual Tail tail(const Lanes& u, const Lanes& side) const = 0;
  virtual Lanes mass(const Lanes& low, const Lanes& high) const = 0;
  // The CDF's derivatives by u, at several positions.
  virtual void rates(std::span<const Lanes> u, Lanes* result) = 0;
  // A range with at most `mass` beyond each end.
  virtual Range reach(const Lanes& mass) const = 0;

  // Values beyond the support go to its ends, or around the circle.
  Lanes to_working(const Lanes& y) const { return inside(family_.is_log ? log(max(y, 0.0)) : y); }
  // On a circle, the interval may run across the seam, or all the way around.
  Range to_working(const Lanes& lower, const Lanes& upper) const {
    const Lanes low = to_working(lower), high = to_working(upper);
    if (!family_.is_periodic()) return {low, high};
    const Lanes is_whole = (upper - lower >= family_.period()) & (upper - lower < infinity);
    return {select(is_whole, family_.low, low),
            select(is_whole, family_.high, high + ((high < low) & family_.period()))};
  }
  Lanes is_outside(const Lanes& y) const {
    const Lanes is_endless = (abs(y) == infinity) | (family_.is_log ? y <= 0.0 : 0.0);
    return family_.is_periodic() ? is_endless : is_endless | (y < family_.low) | (y > family_.high);
  }
  Lanes from_working(const Lanes& u) const { return family_.is_log ? exp(u) : inside(u); }

  Lanes inside(Lanes u) const {
    if (family_.is_periodic()) {
      const Lanes is_off = ((u < family_.low) | (u > family_.high)) & (abs(u) < infinity);
      u -= is_off & (family_.period() * floor((u - family_.low) / family_.period()));
    }
    return clamp(u, Lanes(family_.low), Lanes(family_.high));
  }

  // a - b, or on a circle the shorter way.
  Lanes difference(const Lanes& a, const Lanes& b) const {
    return family_.is_periodic()
               ? a - b - family_.period() * floor((a - b) / family_.period() + 0.5)
               : a - b;
  }

 protected:
  Marginal(const Family& family, Index capacity) : family_(family), weights_(capacity) {}

  Family family_;
  Index n_components_ = 0;
  Scratch<Lanes> weights_;
};

// The working position that has the fraction `level` of the mass below it.
Lanes working_quantile(const Marginal& mixture, const Lanes& level);

}  // namespace mixlet
