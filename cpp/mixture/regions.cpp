// Highest-density regions: lower a level until the density above it holds the wanted mass. Between
// a peak and a valley the density is monotone, so each such slope crosses the level at most once.
#include <algorithm>
#include <cmath>

#include "mixture/landscape.hpp"
#include "mixture/lattice.hpp"
#include "mixture/ragged.hpp"
#include "mixture/roots.hpp"

namespace mixlet {
namespace {

class RegionFinder {
 public:
  RegionFinder(const Batch& batch, const ArrayView<1>& coverage)
      : landscape_(batch), coverage_(coverage) {}

  void operator()(Index row, std::vector<double>& records) {
    const Family& family = mixture().family();
    const double coverage = coverage_(row);
    edges_.clear();
    mixture().load(same_index(row));
    if (coverage == 1) {
      edges_ = {family.low, family.high};
    } else if (family.is_discrete()) {
      Profile(mixture()).find_region(coverage, edges_);
    } else if (family.is_clipped) {
      find_with_atoms(row, coverage);
    } else {
      find_continuous(row, coverage);
    }
    if (mixture().family().is_periodic()) split_at_seam();
    for (const double u : edges_) records.push_back(first_of(mixture().from_working(u)));
  }

 private:
  Marginal& mixture() const { return landscape_.mixture(); }

  void find_continuous(Index row, double coverage) {
    landscape_.survey(row);
    turns_ = landscape_.turns();
    if (turns_.empty()) return;
    const Turn summit = std::ranges::max(turns_, {}, &Turn::log_density);
    edges_ = {summit.u, summit.u};
    if (coverage > 0) find_edges(1 - coverage, summit.log_density);
  }

  // A point mass has no length, so it comes before any stretch of the density. A faint one is left
  // out, unless such a stretch reaches it.
  void find_with_atoms(Index row, double coverage) {
    const double ends[] = {mixture().family().low, mixture().family().high};
    double masses[] = {first_of(mixture().tail(ends[0], 1.0).mass),
                       first_of(mixture().tail(ends[1], -1.0).mass)};
    if (std::max(masses[0], masses[1]) >= coverage) masses[masses[0] < masses[1] ? 0 : 1] = 0;
    const double faint = std::min(0.002, (1 - coverage) / 4);
    const auto is_reached = [&](int side) {
      return !edges_.empty() && (side ? edges_.back() : edges_.front()) == ends[side];
    };
    if (masses[0] + masses[1] <= coverage) {
      find_continuous(row, coverage);
      double lost = 0;
      for (const int side : {0, 1})
        lost += masses[side] < faint && !is_reached(side) ? masses[side] : 0;
      if (lost > 1e-12) find_continuous(row, coverage + lost);
    }
    for (const int side : {0, 1}) {
      if (masses[side] >= faint && !is_reached(side))
        edges_.insert(side ? edges_.end() : edges_.begin(), 2, ends[side]);
    }
  }

  // The edges lie within one period that starts anywhere in the range.
  void split_at_seam() {
    const Family& family = mixture().family();
    const auto n_before = std::ranges::upper_bound(edges_, family.high) - edges_.begin();
    for (Index i = n_before; i < std::ssize(edges_); ++i) edges_[i] -= family.period();
    if (n_before % 2 == 1) edges_.insert(edges_.begin() + n_before, {family.high, family.low});
    std::rotate(edges_.begin(), edges_.begin() + n_before + n_before % 2, edges_.end());
  }

  void find_edges(double outside, double top) {
    // At this level the middle range holds at most half of `outside`, and the tails the rest.
    const Range middle = mixture().reach(outside / 4);
    const double width =
        first_of(mixture().from_working(middle.high) - mixture().from_working(middle.low));
    const double bottom = std::max(std::log(outside / 2 / width), top - 1400);
    if (!(bottom < top)) {  // it is narrower than the spacing of the numbers
      edges_ = {first_of(middle.low), first_of(middle.high)};
      return;
    }
    if (top - std::ranges::min(turns_, {}, &Turn::log_density).log_density < 1e-9) {  // it is flat
      edges_ = {turns_.front().u, turns_.back().u - outside * width};
      return;
    }
    support_ = {turns_.front().u, turns_.back().u};
    bring_in(turns_.front(), first_of(middle.low), turns_[1].u, -1, bottom);
    bring_in(turns_.back(), first_of(middle.high), turns_[turns_.size() - 2].u, 1, bottom);
    crossings_.assign(turns_.size() - 1, {});

    const auto gap = [&](const Lanes& level) {
      const auto [mass, rate] = mass_below(first_of(level));
      return Tangent{std::log(mass / outside), rate / mass};
    };
    find_root(gap, bottom, top, top + std::log(outside), 1e-11);
  }

  // Replaces an infinite end by a point whose log-density is below `level`.
  void bring_in(Turn& end, double start, double peak, double direction, double level) {
    if (std::isfinite(end.u)) return;
    double distance = std::max({std::abs(start - peak), 0x1p-52 * std::abs(peak), 1e-300});
    do {
      distance *= 2;
      end.u = peak + direction * distance;
      end.log_density = first_of(mixture().local(end.u).log);
    } while (end.log_density >= level && std::isfinite(distance));
  }

  struct Mass {
    double mass, rate;
  };

  // The mass where the log-density is below the level, and its derivative. Sets edges_.
  Mass mass_below(double level) {
    crossed_.clear();
    for (Index i = 0; i + 1 < std::ssize(turns_); ++i) {
      if ((turns_[i].log_density < level) != (turns_[i + 1].log_density < level))
        crossed_.push_back(i);
    }
    edges_.clear();
    if (turns_.front().log_density >= level) edges_.push_back(support_[0]);
    double rate = 0;
    for (Index first = 0; first < std::ssize(crossed_); first += n_lanes) {
      rate += solve_crossings(first, std::min(n_lanes, std::ssize(crossed_) - first), level);
    }
    if (turns_.back().log_density >= level) edges_.push_back(support_[1]);

    double mass = 0;
    const Index n_gaps = std::ssize(edges_) / 2 + 1;
    for (Index first = 0; first < n_gaps; first += n_lanes) {
      const Index count = std::min(n_lanes, n_gaps - first);
      const LaneIndices gap = consecutive(first, count);
      const Lanes low =
          by_lane([&](Index i) { return gap[i] == 0 ? support_[0] : edges_[2 * gap[i] - 1]; });
      const Lanes high =
          by_lane([&](Index i) { return gap[i] == n_gaps - 1 ? support_[1] : edges_[2 * gap[i]]; });
      const LaneValues masses = values_of(mixture().mass(low, high));
      for (Index i = 0; i < count; ++i) mass += masses[i];
    }
    return {mass, rate};
  }

  // Appends to edges_, and returns these crossings' share of the mass's derivative.
  double solve_crossings(Index first, Index count, double level) {
    const LaneIndices which = consecutive(first, count);
    const auto slope_number = [&](Index i) { return crossed_[which[i]]; };
    const Lanes sign = by_lane([&](Index i) { return slope_number(i) % 2 == 0 ? 1.0 : -1.0; });
    Lanes slope = 1.0;
    const auto gap = [&](const Lanes& u) {
      const Local local = mixture().local(u);
      slope = local.slope;
      return Tangent{sign * (local.log - level), sign * local.slope};
    };
    const Lanes root =
        find_root(gap, by_lane([&](Index i) { return turns_[slope_number(i)].u; }),
                  by_lane([&](Index i) { return turns_[slope_number(i) + 1].u; }),
                  by_lane([&](Index i) { return guess(slope_number(i), level); }), 1e-12);
    const LaneValues u = values_of(root), slopes = values_of(slope);
    const LaneValues rates =
        values_of(exp(level + (mixture().family().is_log ? root : 0.0)) / abs(slope));
    double rate = 0;
    for (Index i = 0; i < count; ++i) {
      crossings_[slope_number(i)] = {u[i], level, slopes[i]};
      edges_.push_back(u[i]);
      rate += rates[i];
    }
    return rate;
  }

  // From the last crossing of this slope if that was near, and otherwise from its peak's parabola.
  double guess(Index slope_number, double level) const {
    const Crossing& last = crossings_[slope_number];
    if (last.slope != 0 && std::abs(level - last.level) < 1)
      return last.u + (level - last.level) / last.slope;
    const bool rises = slope_number % 2 == 0;
    const Turn& peak = turns_[rises ? slope_number + 1 : slope_number];
    const double distance =
        peak.bend < 0 ? std::sqrt(2 * (level - peak.log_density) / peak.bend) : 0;
    return rises ? peak.u - distance : peak.u + distance;
  }

  struct Crossing {
    double u = 0, level = 0, slope = 0;
  };

  Landscape landscape_;
  const ArrayView<1>& coverage_;
  std::array<double, 2> support_{};
  std::vector<Turn> turns_;
  std::vector<Crossing> crossings_;  // by slope: number i runs from turn i to turn i + 1
  std::vector<Index> crossed_;
  std::vector<double> edges_;  // lower, upper, lower, ...
};

}  // namespace

Ragged highest_density_region(const Batch& batch, const ArrayView<1>& coverage, int n_threads) {
  return collect(batch, 2, n_threads, [&] { return RegionFinder(batch, coverage); });
}

}  // namespace mixlet
