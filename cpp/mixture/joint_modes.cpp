// The modes of several targets. No method is known to find them all. This one climbs from each
// component's peak, and from where each pair overlaps, since two ridges that cross make a peak
// of their own.
#include "mixture/joint_modes.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/ascent.hpp"
#include "mixture/ragged.hpp"

namespace mixlet {
namespace {

class JointModeFinder {
 public:
  JointModeFinder(const Batch& batch, double min_prominence, Index max_modes)
      : ascent_(batch),
        K(batch.n_components()),
        L(batch.n_targets()),
        min_prominence_(min_prominence),
        max_modes_(max_modes),
        u_(L),
        offset_(L),
        system_(L * L) {}

  void operator()(Index row, std::vector<double>& records) {
    ascent_.load(row);
    peaks_.clear();
    list_starts();
    for (Index first = 0; first < std::ssize(start_masses_); first += n_lanes) {
      check_interrupt();
      climb_from(first, std::min(n_lanes, std::ssize(start_masses_) - first));
    }
    std::ranges::stable_sort(peaks_, std::greater{}, &Peak::log_density);
    if (min_prominence_ > 0) merge_minor_peaks();
    for (Index p = 0; p < std::min(std::ssize(peaks_), max_modes_); ++p) {
      for (Index l = 0; l < L; ++l)
        records.push_back(first_of(joint().marginal(l).from_working(peaks_[p].u[l])));
      records.insert(records.end(), {std::exp(peaks_[p].log_density), peaks_[p].mass});
    }
  }

 private:
  struct Peak {
    std::vector<double> u;
    double log_density, mass;
  };

  Joint& joint() { return ascent_.joint(); }

  void list_starts() {
    starts_.clear();
    start_masses_.clear();
    used_.clear();
    for (Index k = 0; k < K; ++k) {
      const double weight = first_of(joint().marginal(0).weight(k));
      if (!(weight > 0)) continue;
      used_.push_back(k);
      start_masses_.push_back(weight);
      for (Index l = 0; l < L; ++l) starts_.push_back(first_of(joint().marginal(l).bump(k).peak));
    }
    for (Index a = 1; a < std::ssize(used_); ++a) {
      check_interrupt();
      for (Index b = 0; b < a; b += n_lanes) {
        for (const double tilt : {0.2, 1.0, 5.0})
          add_overlaps(a, b, std::min(n_lanes, a - b), tilt);
      }
    }
  }

  // Adds a point on the ridgeline (Ray and Lindsay, 2005) from component a to each of `count`
  // others, numbered as in used_. All the peaks of a pair lie on that curve.
  void add_overlaps(Index a, Index first, Index count, double tilt) {
    const LaneIndices b = consecutive(first, count);
    const auto theirs = [&](Index i, Index j) {
      return tilt *
             by_lane([&](Index lane) { return first_of(ascent_.precision(used_[b[lane]], i, j)); });
    };
    // The point is a + (Pa + tilt Pb)^-1 tilt Pb (b - a).
    std::ranges::fill(system_, 0.0);
    std::ranges::fill(u_, 0.0);
    for (Index i = 0; i < L; ++i) {
      offset_[i] = joint().marginal(i).difference(
          by_lane([&](Index lane) { return starts_[b[lane] * L + i]; }), starts_[a * L + i]);
      for (Index j = ascent_.first_column(i); j <= i; ++j) {
        const Lanes precision = theirs(i, j);
        system_[i * L + j] = ascent_.precision(used_[a], i, j) + precision;
        u_[i] += precision * offset_[j];
        if (j < i) u_[j] += precision * offset_[i];
      }
    }
    const Lanes is_solved = solve_symmetric(L, system_.data(), u_.data());
    for (Index i = 0; i < L; ++i) u_[i] += starts_[a * L + i];

    // The pair can make a peak there only if both have a say.
    joint().log_density(u_.data());
    const Lanes their_share =
        by_lane([&](Index lane) { return values_of(joint().shares()[used_[b[lane]]])[lane]; });
    const LaneValues says = values_of(is_solved & min(their_share, joint().shares()[used_[a]]));
    for (Index lane = 0; lane < count; ++lane) {
      if (!(says[lane] > 0.02)) continue;
      start_masses_.push_back(0);
      for (Index l = 0; l < L; ++l) starts_.push_back(values_of(u_[l])[lane]);
    }
  }

  void climb_from(Index first, Index count) {
    const LaneIndices which = consecutive(first, count);
    for (Index l = 0; l < L; ++l)
      u_[l] = by_lane([&](Index i) { return starts_[which[i] * L + l]; });
    auto outcome = ascent_.climb(u_.data());
    if (!all(outcome.is_peak)) {  // a symmetric mixture can lead exactly to a saddle
      for (Index l = 0; l < L; ++l) {
        const Lanes nudge = 1e-3 * std::sqrt(2.0 + l) * joint().marginal(l).bump(used_[0]).width;
        u_[l] = select(outcome.is_peak, u_[l], joint().marginal(l).inside(u_[l] + nudge));
      }
      outcome = ascent_.climb(u_.data());
    }
    const LaneValues heights = values_of(outcome.log_density);
    for (Index lane = 0; lane < count; ++lane) {
      if (std::isnan(heights[lane])) continue;
      const auto is_here = [&](const Peak& peak) {
        for (Index l = 0; l < L; ++l) offset_[l] = joint().marginal(l).difference(u_[l], peak.u[l]);
        return values_of(ascent_.squared_length(offset_.data()))[lane] < 1e-5;
      };
      auto peak = std::ranges::find_if(peaks_, is_here);
      if (peak == peaks_.end()) {
        peak = peaks_.insert(peak, {std::vector<double>(L), heights[lane], 0});
        for (Index l = 0; l < L; ++l) peak->u[l] = values_of(u_[l])[lane];
      }
      peak->mass += start_masses_[first + lane];
    }
  }

  // The lowest log-density on the straight line between two peaks.
  double pass(const Peak& from, const Peak& to) {
    constexpr Index n_points = 32;
    Lanes lowest = from.log_density;
    for (Index first = 0; first < n_points; first += n_lanes) {
      const Lanes t = by_lane([&](Index i) { return (first + i + 0.5) / n_points; });
      for (Index l = 0; l < L; ++l)
        u_[l] = from.u[l] + t * joint().marginal(l).difference(to.u[l], from.u[l]);
      lowest = min(lowest, joint().log_density(u_.data()));
    }
    return min_lanes(lowest);
  }

  void merge_minor_peaks() {
    for (Index p = std::ssize(peaks_) - 1; p > 0; --p) {
      check_interrupt();
      double best = -infinity;
      Index parent = 0;
      for (Index higher = 0; higher < p; ++higher) {
        if (const double level = pass(peaks_[p], peaks_[higher]); level > best) {
          best = level;
          parent = higher;
        }
      }
      const double top = peaks_[0].log_density;
      if (std::exp(peaks_[p].log_density - top) - std::exp(best - top) >= min_prominence_) continue;
      peaks_[parent].mass += peaks_[p].mass;
      peaks_.erase(peaks_.begin() + p);
    }
  }

  Ascent ascent_;
  Index K, L;
  double min_prominence_;
  Index max_modes_;
  std::vector<Index> used_;                    // the components that have weight
  std::vector<double> starts_, start_masses_;  // those components' peaks come first
  std::vector<Peak> peaks_;
  std::vector<Lanes> u_, offset_, system_;
};

}  // namespace

Ragged joint_modes(const Batch& batch, double min_prominence, Index max_modes, int n_threads) {
  return collect(batch, batch.n_targets() + 2, n_threads,
                 [&] { return JointModeFinder(batch, min_prominence, max_modes); });
}

}  // namespace mixlet
