// Climbs one row's joint density to a peak, from a different start in each lane.
#pragma once

#include <vector>

#include "mixture/joint.hpp"

namespace mixlet {

class Ascent {
 public:
  explicit Ascent(const Batch& batch);

  void load(Index row);
  Joint& joint() { return joint_; }

  // Entry (i, j <= i) of component k's precision, or of its like for other families.
  const Lanes& precision(Index k, Index i, Index j) const {
    return precisions_[joint_.is_correlated ? (k * L + i) * L + j : k * L + i];
  }
  // The first column of row i that can be non-zero.
  Index first_column(Index i) const { return joint_.is_correlated ? 0 : i; }

  // Moves u, which has L positions, and returns the log-density there.
  Lanes climb_to_peak(Lanes* u);

  // The components' mean precision at the end of the last climb: (L, L), of which only the entries
  // that precision() has are set.
  const Lanes* metric() const { return metric_.data(); }
  // The squared length of a vector, in widths of the components whose precision this is.
  Lanes squared_length(const Lanes* metric, const Lanes* vector) const;

 private:
  struct Outcome {
    Lanes log_density;
    Lanes is_peak;  // not where the start lay exactly on the way to a saddle
  };

  Outcome climb(Lanes* u);
  void differentiate(const Lanes* u);
  // Sets step_ to (curvature + damping metric)^-1 gradient; returns where that is positive
  // definite.
  Lanes find_step(const Lanes& damping);

  Joint joint_;
  const Index K, L;
  std::vector<Lanes> precisions_;
  std::vector<Local> locals_;  // (L, K)
  std::vector<Lanes> slopes_;  // (K, L): the gradients of the components' log-densities
  std::vector<Lanes> gradient_, step_, trial_;  // (L)
  std::vector<Lanes> curvature_;                // (L, L): minus the Hessian of the log-density
  std::vector<Lanes> metric_, system_;          // (L, L): the mean precision; work space
};

}  // namespace mixlet
