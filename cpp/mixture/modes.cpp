// The modes of one target, with their prominence and the mass of their basins.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "mixture/joint_modes.hpp"
#include "mixture/landscape.hpp"
#include "mixture/ragged.hpp"

namespace mixlet {
namespace {

class ModeFinder {
 public:
  ModeFinder(const Batch& batch, double min_prominence, Index max_modes)
      : landscape_(batch), min_prominence_(min_prominence), max_modes_(max_modes) {}

  void operator()(Index row, std::vector<double>& records) {
    landscape_.survey(row);
    find_basins();
    std::ranges::sort(basins_, [](const Basin& a, const Basin& b) {
      return std::tuple(-a.peak.log_density, a.peak.u) < std::tuple(-b.peak.log_density, b.peak.u);
    });
    const Marginal& mixture = landscape_.mixture();
    const Index n = std::min(std::ssize(basins_), max_modes_);
    for (Index first = 0; first < n; first += n_lanes) {
      const Index count = std::min(n_lanes, n - first);
      const LaneIndices which = consecutive(first, count);
      const LaneValues y = values_of(
          mixture.from_working(by_lane([&](Index i) { return basins_[which[i]].peak.u; })));
      const LaneValues masses =
          values_of(basins_.size() == 1
                        ? Lanes(1.0)
                        : mixture.mass(by_lane([&](Index i) { return basins_[which[i]].low; }),
                                       by_lane([&](Index i) { return basins_[which[i]].high; })));
      for (Index i = 0; i < count; ++i) {
        records.insert(records.end(),
                       {y[i], std::exp(basins_[first + i].peak.log_density), masses[i]});
      }
    }
  }

 private:
  struct Basin {
    Turn peak;
    double low, high;
  };

  // The log-density of the highest pass from a peak to a higher one. Of equals, the left is higher.
  double pass(Index peak) const {
    const std::vector<Turn>& turns = landscape_.turns();
    double best = -infinity;
    for (const Index step : {-2, 2}) {
      double lowest = infinity;
      for (Index other = peak + step; other > 0 && other < std::ssize(turns); other += step) {
        lowest = std::min(lowest, turns[other - step / 2].log_density);
        const double lead = turns[other].log_density - turns[peak].log_density;
        if (lead > 0 || (lead == 0 && step < 0)) {
          best = std::max(best, lowest);
          break;
        }
      }
    }
    return best;
  }

  // The prominent peaks divide the line between them at the deepest valleys.
  void find_basins() {
    const std::vector<Turn>& turns = landscape_.turns();
    basins_.clear();
    if (turns.empty()) return;
    const double top = std::ranges::max(turns, {}, &Turn::log_density).log_density;
    Index divide = 0;
    for (Index peak = 1; peak < std::ssize(turns); peak += 2) {
      if (!basins_.empty() && turns[peak - 1].log_density < turns[divide].log_density)
        divide = peak - 1;
      const bool is_prominent =
          min_prominence_ == 0 ||
          std::exp(turns[peak].log_density - top) - std::exp(pass(peak) - top) >= min_prominence_;
      if (!is_prominent || std::isnan(turns[peak].log_density)) continue;
      if (!basins_.empty()) basins_.back().high = turns[divide].u;
      basins_.push_back({turns[peak], turns[divide].u, turns.back().u});
      divide = peak + 1;
    }
  }

  Landscape landscape_;
  double min_prominence_;
  Index max_modes_;
  std::vector<Basin> basins_;
};

}  // namespace

Ragged modes(const Batch& batch, double min_prominence, Index max_modes, int n_threads) {
  if (batch.n_targets() > 1) return joint_modes(batch, min_prominence, max_modes, n_threads);
  return collect(batch, 3, n_threads, [&] { return ModeFinder(batch, min_prominence, max_modes); });
}

}  // namespace mixlet
