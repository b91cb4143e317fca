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
  ModeFinder(const Batch& batch, double min_prominence, double min_mass, Index max_modes)
      : landscape_(batch),
        min_prominence_(min_prominence),
        min_mass_(min_mass),
        max_modes_(max_modes) {}

  void operator()(Index row, std::vector<double>& records) {
    landscape_.survey(row);
    find_basins();
    const Marginal& mixture = landscape_.mixture();
    const bool has_atoms = mixture.family().has_atoms_on_ends();
    if (basins_.size() > 1 || has_atoms) weigh(basins_);
    if (has_atoms && !basins_.empty()) add_atoms();
    std::ranges::sort(basins_, {},
                      [](const Basin& basin) { return std::tuple(-basin.rank, basin.peak.u); });
    for (Index i = 0; i < std::min(std::ssize(basins_), max_modes_); ++i) {
      const auto [u, log_density, _] = basins_[i].peak;
      records.insert(records.end(),
                     {first_of(mixture.from_working(u)), std::exp(log_density), basins_[i].mass});
    }
  }

 private:
  struct Basin {
    Turn peak;
    double low, high;
    double mass = 1, rank = peak.log_density;
  };

  void weigh(std::vector<Basin>& basins) const {
    for (Index first = 0; first < std::ssize(basins); first += n_lanes) {
      const Index count = std::min(n_lanes, std::ssize(basins) - first);
      const LaneIndices which = consecutive(first, count);
      const LaneValues masses = values_of(
          landscape_.mixture().mass(by_lane([&](Index i) { return basins[which[i]].low; }),
                                    by_lane([&](Index i) { return basins[which[i]].high; })));
      for (Index i = 0; i < count; ++i) basins[first + i].mass = masses[i];
    }
  }

  // A point mass is a mode, with its probability in place of a density. It ranks as if it were
  // spread over a tenth of the standard deviation, so that a faint one is not the highest.
  void add_atoms() {
    const Marginal& mixture = landscape_.mixture();
    double mean = 0, variance = 0, total = 0;
    for (Index k = 0; k < mixture.n_components(); ++k) {
      const double weight = first_of(mixture.weight(k));
      if (!(weight > 0)) continue;
      const Moments part = mixture.moments(k);
      const double offset = first_of(part.mean) - mean;
      mean += offset * weight / (total += weight);
      variance += weight * (first_of(part.variance) + offset * (first_of(part.mean) - mean));
    }
    for (const double side : {1.0, -1.0}) {
      const double end = side > 0 ? mixture.family().low : mixture.family().high;
      const double mass = first_of(mixture.tail(end, side).mass);
      if (!(mass > 0)) continue;
      auto basin = std::ranges::find(basins_, end, [](const Basin& b) { return b.peak.u; });
      if (basin == basins_.end()) basin = basins_.insert(basin, {{end, -infinity, 0}, end, end, 0});
      basin->peak.log_density = std::log(mass);
      basin->mass += mass;
      basin->rank = std::max(basin->rank, std::log(10 * mass / std::sqrt(variance + 1e-300)));
    }
    const double top = std::ranges::max(basins_, {}, &Basin::rank).rank;
    std::erase_if(basins_, [&](const Basin& basin) {
      return basin.rank < top &&
             (std::exp(basin.rank - top) < min_prominence_ || basin.mass < min_mass_ + 1e-12);
    });
  }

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
    slopes_.clear();
    for (Index peak = 1; min_mass_ > 0 && turns.size() > 3 && peak < std::ssize(turns); peak += 2)
      slopes_.push_back({turns[peak], turns[peak - 1].u, turns[peak + 1].u});
    weigh(slopes_);
    Index divide = 0;
    for (Index peak = 1; peak < std::ssize(turns); peak += 2) {
      if (!basins_.empty() && turns[peak - 1].log_density < turns[divide].log_density)
        divide = peak - 1;
      const bool is_prominent =
          min_prominence_ == 0 ||
          std::exp(turns[peak].log_density - top) - std::exp(pass(peak) - top) >= min_prominence_;
      const double height = turns[peak].log_density;
      const bool is_ripple =
          !slopes_.empty() && height < top &&
          std::pow(-std::expm1(pass(peak) - height), 3) * slopes_[peak / 2].mass < min_mass_;
      if (!is_prominent || is_ripple || std::isnan(height)) continue;
      if (!basins_.empty()) basins_.back().high = turns[divide].u;
      basins_.push_back({turns[peak], turns[divide].u, turns.back().u});
      divide = peak + 1;
    }
  }

  Landscape landscape_;
  double min_prominence_, min_mass_;
  Index max_modes_;
  std::vector<Basin> basins_, slopes_;  // the second has every peak, between its own valleys
};

}  // namespace

Ragged modes(const Batch& batch, double min_prominence, double min_mass, Index max_modes,
             int n_threads) {
  if (batch.n_targets() > 1) return joint_modes(batch, min_prominence, max_modes, n_threads);
  return collect(batch, 3, n_threads,
                 [&] { return ModeFinder(batch, min_prominence, min_mass, max_modes); });
}

}  // namespace mixlet
