// One target's mixture in each lane. Queries are written over this, and so serve every family.
//
// Positions u are on the family's working scale, but densities are those of y. For a clipped
// family, tails and masses are those before the clipping. For a discrete one, see discrete.hpp.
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

// A peak or a valley of the density, on the working scale.
struct Turn {
  double u, log_density, bend;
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

  // On a circle: moves every component along it.
  virtual void rotate(const Lanes& distance) = 0;
  // Takes each component as it was loaded, but with its scale (0), centre (1) or degrees of freedom
  // (2) moved by this much of its natural unit. Writes their new values.
  virtual void nudge(int which, double amount, Lanes* values) = 0;

  // Of each component. add_log_densities leaves out the weights unless `weighted`.
  virtual void add_log_densities(const Lanes& u, bool weighted, Lanes* logs) = 0;
  // The log-probabilities of an interval, where `wanted`. For normal ones they do not underflow.
  virtual void add_log_masses(const Range& range, const Lanes& wanted, Lanes* logs) const = 0;
  virtual void expand(const Lanes& u, bool weighted, Local* components) = 0;
  // Up to u: from the start of the support or, on a circle, from `cut`.
  virtual Lanes mass_below(Index k, const Lanes& u, const Lanes& cut) const = 0;
  virtual Bump bump(Index k) const = 0;
  virtual Moments moments(Index k) const = 0;  // of y

  // Of the mixture. `side` is 1 for the mass below u, and -1 for that above.
  virtual Local local(const Lanes& u) = 0;
  virtual Tail tail(const Lanes& u, const Lanes& side) const = 0;
  virtual Lanes mass(const Lanes& low, const Lanes& high) const = 0;
  // The CDF's derivatives by u, at several positions.
  virtual void rates(std::span<const Lanes> u, Lanes* result) = 0;
  // A range with at most `mass` beyond each end. This and the rates are not for discrete targets.
  virtual Range reach(const Lanes& mass) const = 0;

  // Values beyond the support go to its ends, or around the circle.
  Lanes to_working(const Lanes& y) const {
    if (!family_.is_log) return inside(y);
    const Lanes u = inside(log(max(y + family_.shift, 0.0)));
    return select(y <= family_.least, family_.low, select(y >= family_.most, family_.high, u));
  }
  // The positions whose lower tails are P(Y <= y), and P(Y < y).
  Lanes up_to(const Lanes& y) const {
    if (family_.is_discrete()) return on_lattice(floor(steps_to(y) + slack_));
    if (!family_.is_clipped) return to_working(y);
    return select(y < family_.least, -infinity, select(y >= family_.most, infinity, to_working(y)));
  }
  Lanes before(const Lanes& y) const {
    if (family_.is_discrete()) return on_lattice(-floor(slack_ - steps_to(y)) - 1.0);
    if (!family_.is_clipped) return to_working(y);
    return select(y <= family_.least, -infinity, select(y > family_.most, infinity, to_working(y)));
  }
  // It includes both ends. On a circle, it may run across the seam, or all the way around.
  Range to_working(const Lanes& lower, const Lanes& upper) const {
    const Lanes low = before(lower), high = up_to(upper);
    if (!family_.is_periodic()) return {low, high};
    const Lanes is_whole = (upper - lower >= family_.period()) & (upper - lower < infinity);
    return {select(is_whole, family_.low, low),
            select(is_whole, family_.high, high + ((high < low) & family_.period()))};
  }
  Lanes is_outside(const Lanes& y) const {
    const Lanes is_endless = abs(y) == infinity;
    if (family_.is_periodic()) return is_endless;
    if (family_.is_discrete()) return is_endless | (up_to(y) - before(y) < 0.5 * family_.step);
    const Lanes is_beyond = is_endless | (y < family_.least) | (y > family_.most);
    return family_.is_log ? is_beyond | (y <= -family_.shift) : is_beyond;
  }
  Lanes from_working(const Lanes& u) const {
    if (family_.is_discrete()) return max(on_lattice(floor(steps_to(u) + 0.5)), family_.low);
    if (!family_.is_log) return inside(u);
    const Lanes y = clamp(exp(u) - family_.shift, Lanes(family_.least), Lanes(family_.most));
    return select(u <= family_.low, family_.least, select(u >= family_.high, family_.most, y));
  }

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

 private:
  // Of a step, for values such as 3 * 0.1.
  double slack_ = std::fmod(family_.step, 1) == 0 && std::fmod(family_.origin, 1) == 0 ? 0 : 1e-6;

  Lanes steps_to(const Lanes& y) const { return (y - family_.origin) / family_.step; }
  Lanes on_lattice(const Lanes& steps) const {
    return clamp(family_.origin + steps * family_.step, Lanes(family_.low - family_.step),
                 Lanes(family_.high));
  }
};

// The direction of the mean resultant, and -2 log of its length.
Moments circular_moments(const Marginal& mixture);

// The working position that has the fraction `level` of the mass below it.
Lanes working_quantile(const Marginal& mixture, const Lanes& level);

}  // namespace mixlet
