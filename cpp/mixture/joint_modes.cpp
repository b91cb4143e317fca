// The modes of several targets. No method is known to find them all. This one climbs from many
// starts.
#include "mixture/joint_modes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mixture/ascent.hpp"
#include "mixture/ragged.hpp"
#include "mixture/starts.hpp"

namespace mixlet {
namespace {

class JointModeFinder {
 public:
  JointModeFinder(const Batch& batch, double min_prominence, Index max_modes)
      : ascent_(batch),
        starts_(ascent_),
        L(batch.n_targets()),
        min_prominence_(min_prominence),
        max_modes_(max_modes),
        u_(L),
        offset_(L) {}

  void operator()(Index row, std::vector<double>& records) {
    ascent_.load(row);
    peaks_.clear();
    starts_.list_peaks();
    all_.resize(starts_.components().size());
    std::iota(all_.begin(), all_.end(), Index{0});
    starts_.add_overlaps(all_, Starts::tilts);
    const Index n_starts = starts_.points().size();
    for (Index first = 0; first < n_starts; first += n_lanes) {
      check_interrupt();
      climb_from(first, std::min(n_lanes, n_starts - first));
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

  void climb_from(Index first, Index count) {
    const std::vector<Index>& components = starts_.components();
    for (Index l = 0; l < L; ++l) u_[l] = starts_.points().lanes(first, l);
    const LaneValues heights = values_of(ascent_.climb_to_peak(u_.data()));
    for (Index lane = 0; lane < count; ++lane) {
      if (std::isnan(heights[lane])) continue;
      const auto is_here = [&](const Peak& peak) {
        for (Index l = 0; l < L; ++l) offset_[l] = joint().marginal(l).difference(u_[l], peak.u[l]);
        return values_of(ascent_.squared_length(ascent_.metric(), offset_.data()))[lane] < 1e-5;
      };
      auto peak = std::ranges::find_if(peaks_, is_here);
      if (peak == peaks_.end()) {
        peak = peaks_.insert(peak, {std::vector<double>(L), heights[lane], 0});
        for (Index l = 0; l < L; ++l) peak->u[l] = values_of(u_[l])[lane];
      }
      if (first + lane < std::ssize(components)) {
        peak->mass += first_of(joint().marginal(0).weight(components[first + lane]));
      }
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
  Starts starts_;
  Index L;
  double min_prominence_;
  Index max_modes_;
  std::vector<Index> all_;
  std::vector<Peak> peaks_;
  std::vector<Lanes> u_, offset_;
};

}  // namespace

Ragged joint_modes(const Batch& batch, double min_prominence, Index max_modes, int n_threads) {
  return collect(batch, batch.n_targets() + 2, n_threads,
                 [&] { return JointModeFinder(batch, min_prominence, max_modes); });
}

}  // namespace mixlet
