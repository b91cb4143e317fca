// The queries of a discrete target that are searches over its values.
#pragma once

#include <vector>

#include "mixture/marginal.hpp"

namespace mixlet {

// The least value whose CDF reaches the level.
Lanes lattice_quantile(const Marginal& mixture, const Lanes& level, const Lanes& guess);

// The CDF at the likely values, so that each of many quantiles of the same rows is a look-up.
class CdfTable {
 public:
  // It holds up to `capacity` values of the rows that the mixture now has.
  void fill(const Marginal& mixture, Index capacity);
  Lanes quantile(const Marginal& mixture, const Lanes& level) const;

 private:
  Lanes before_first_;
  std::vector<Lanes> levels_;  // from that value on
};

// The integral of the tail on one side, or its square, from the end of the support to y.
Lanes sum_tail(const Marginal& mixture, const Lanes& y, double side, bool squared);

// One row's probabilities, in blocks of neighbouring values that have nearly the same. Blocks are
// divided until each answer lies on single values. `mixture` must hold that row in all its lanes.
class Profile {
 public:
  explicit Profile(Marginal& mixture) : mixture_(mixture), family_(mixture.family()) {}

  // As Landscape::turns.
  void find_turns(std::vector<Turn>& turns);

  // The first and last value of each run of the likeliest values that together reach `coverage`.
  void find_region(double coverage, std::vector<double>& ends);

 private:
  struct Block {
    double first, size;  // in steps from the origin
    double log_height = 0, mass = 0;
    bool is_chosen = false;
  };

  // Calls choose(), which marks the blocks that matter by focus(), until those are single values.
  // The blocks leave out a negligible mass at each end, and the values above the limit.
  template <class Choose>
  void refine(double negligible, double limit, const Choose& choose);
  void focus(const Block& block);
  void lay_out(double first, double last);
  double value(double steps) const { return family_.origin + steps * family_.step; }

  Marginal& mixture_;
  const Family& family_;
  std::vector<Block> blocks_;
  std::vector<double> foci_;
};

}  // namespace mixlet
