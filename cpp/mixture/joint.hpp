// The mixture over all targets, in each lane.
#pragma once

#include <memory>
#include <vector>

#include "mixture/marginal.hpp"

namespace mixlet {

class Joint {
 public:
  // Without the correlations, each target on its own is still right, and loads faster.
  explicit Joint(const Batch& batch, bool with_correlations = true);

  void load(const LaneIndices& rows);

  Marginal& marginal(Index target) const { return *marginals_[target]; }

  // Returns the log-density at u, which has L working positions. It leaves the responsibilities in
  // shares().
  Lanes log_density(const Lanes* u);
  const Lanes* shares() const { return shares_.data(); }

  // Only for correlated components: entry (i, j <= i) of the precision's factor, and a mean.
  const Lanes& factor(Index k, Index i, Index j) const { return factors_[(k * L + i) * L + j]; }
  const Lanes& mean(Index k, Index i) const { return means_[k * L + i]; }

  const Index K, L;
  const bool is_correlated;

 private:
  const Batch& batch_;
  std::vector<std::unique_ptr<Marginal>> marginals_;
  Scratch<Lanes> shares_, log_heights_, means_, factors_;
};

}  // namespace mixlet
