// Where the search for one row's joint modes starts: at each component's peak, and where each pair
// overlaps, since two ridges that cross make a peak of their own.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "mixture/ascent.hpp"

namespace mixlet {

// Positions on the working scale, kept target by target.
class Points {
 public:
  explicit Points(Index n_targets) : coordinates_(n_targets) {}

  Index size() const { return std::ssize(coordinates_[0]); }
  double operator()(Index point, Index target) const { return coordinates_[target][point]; }

  // A coordinate of the points from `first` on. Spare lanes repeat the last.
  Lanes lanes(Index first, Index target) const {
    const std::vector<double>& values = coordinates_[target];
    if (first + n_lanes <= size()) return Lanes::load(&values[first]);
    return by_lane([&](Index i) { return values[std::min(first + i, size() - 1)]; });
  }

  template <class F>
  void add(const F& coordinate_of) {
    for (Index l = 0; l < std::ssize(coordinates_); ++l)
      coordinates_[l].push_back(coordinate_of(l));
  }
  void clear() {
    for (std::vector<double>& values : coordinates_) values.clear();
  }

 private:
  std::vector<std::vector<double>> coordinates_;
};

class Starts {
 public:
  // A pair can make a peak only where each has this share of the density.
  static constexpr double least_say = 0.02;
  static constexpr std::array tilts{1.0, 0.2, 5.0};

  explicit Starts(Ascent& ascent);

  // For the row that the ascent has loaded.
  void list_peaks();
  // Pairs up some of those first points. Each tilt gives another place between the two.
  void add_overlaps(std::span<const Index> among, std::span<const double> tilts);

  const Points& points() const { return points_; }
  // The components that have weight. Their peaks are the first points.
  const std::vector<Index>& components() const { return used_; }

 private:
  // Components are numbered as in used_.
  void propose_overlaps(Index a, std::span<const Index> b, double tilt);
  void examine_proposals();
  bool is_near_a_start(Index proposal);
  // The squared length of a vector, in the metric of the precisions in metric_.
  Lanes squared_length(const Lanes* vector) const;

  Ascent& ascent_;
  Joint& joint_;
  const Index L;
  double least_gap_ = 0;  // the squared length below which an overlap repeats another start
  std::vector<Index> used_;
  Points points_, proposals_;
  std::vector<std::pair<Index, Index>> pairs_;  // the components behind each proposal
  std::vector<Lanes> u_, offset_, system_, metric_;
  std::vector<Lanes> their_peaks_, their_precisions_;  // of the pack of other components
};

}  // namespace mixlet
