#include "mixture/starts.hpp"

#include <algorithm>

#include "mixture/triangular.hpp"

namespace mixlet {

Starts::Starts(Ascent& ascent)
    : ascent_(ascent),
      joint_(ascent.joint()),
      L(joint_.L),
      points_(L),
      proposals_(L),
      u_(L),
      offset_(L),
      system_(L * L),
      metric_(L * L),
      their_peaks_(L),
      their_precisions_(L * L) {}

void Starts::list_peaks() {
  points_.clear();
  used_.clear();
  for (Index k = 0; k < joint_.K; ++k) {
    if (!(first_of(joint_.marginal(0).weight(k)) > 0)) continue;
    used_.push_back(k);
    points_.add([&](Index l) { return first_of(joint_.marginal(l).bump(k).peak); });
  }
  // A few components get every start. Many, as in an ensemble, would repeat each one many times.
  least_gap_ = std::clamp((std::ssize(used_) - 10) / 30.0, 0.0, 1.0);
}

void Starts::add_overlaps(std::span<const Index> among, std::span<const double> tilts) {
  const Index n = std::ssize(among);
  for (Index b = 0; b < n - 1; b += n_lanes) {
    check_interrupt();
    for (Index i = 0; i < L; ++i) {
      const auto theirs = [&](Index lane) { return among[std::min(b + lane, n - 1)]; };
      their_peaks_[i] = by_lane([&](Index lane) { return points_(theirs(lane), i); });
      for (Index j = ascent_.first_column(i); j <= i; ++j) {
        their_precisions_[i * L + j] = by_lane(
            [&](Index lane) { return first_of(ascent_.precision(used_[theirs(lane)], i, j)); });
      }
    }
    for (Index a = b + 1; a < n; ++a) {
      for (const double tilt : tilts)
        propose_overlaps(among[a], among.subspan(b, std::min(n_lanes, a - b)), tilt);
      if (proposals_.size() >= 8 * n_lanes) examine_proposals();
    }
  }
  examine_proposals();
}

// Proposes a point on the ridgeline (Ray and Lindsay, 2005) from a to each of a pack of other
// components. All the peaks of a pair lie on that curve.
void Starts::propose_overlaps(Index a, std::span<const Index> b, double tilt) {
  // The point is a + (Pa + tilt Pb)^-1 tilt Pb (b - a).
  std::ranges::fill(system_, 0.0);
  std::ranges::fill(u_, 0.0);
  for (Index i = 0; i < L; ++i) {
    offset_[i] = joint_.marginal(i).difference(their_peaks_[i], points_(a, i));
    for (Index j = ascent_.first_column(i); j <= i; ++j) {
      const Lanes& ours = ascent_.precision(used_[a], i, j);
      const Lanes& theirs = their_precisions_[i * L + j];
      metric_[i * L + j] = ours + theirs;
      system_[i * L + j] = ours + tilt * theirs;
      u_[i] += tilt * theirs * offset_[j];
      if (j < i) u_[j] += tilt * theirs * offset_[i];
    }
  }
  const Lanes is_solved = solve_symmetric(L, system_.data(), u_.data());
  for (Index i = 0; i < L; ++i) offset_[i] -= u_[i];
  const LaneValues gaps =
      values_of(is_solved & min(squared_length(u_.data()), squared_length(offset_.data())));
  for (Index lane = 0; lane < std::ssize(b); ++lane) {
    if (!(gaps[lane] > least_gap_)) continue;
    pairs_.emplace_back(used_[a], used_[b[lane]]);
    proposals_.add([&](Index l) { return points_(a, l) + values_of(u_[l])[lane]; });
  }
}

void Starts::examine_proposals() {
  for (Index first = 0; first < proposals_.size(); first += n_lanes) {
    for (Index l = 0; l < L; ++l) u_[l] = proposals_.lanes(first, l);
    joint_.log_density(u_.data());
    for (Index p = first; p < std::min(first + n_lanes, proposals_.size()); ++p) {
      const Lanes say = min(joint_.shares()[pairs_[p].first], joint_.shares()[pairs_[p].second]);
      if (!(values_of(say)[p - first] > least_say) || is_near_a_start(p)) continue;
      points_.add([&](Index l) { return proposals_(p, l); });
    }
  }
  proposals_.clear();
  pairs_.clear();
}

bool Starts::is_near_a_start(Index proposal) {
  if (least_gap_ == 0) return false;
  const auto [a, b] = pairs_[proposal];
  for (Index i = 0; i < L; ++i) {
    for (Index j = ascent_.first_column(i); j <= i; ++j) {
      metric_[i * L + j] = ascent_.precision(a, i, j) + ascent_.precision(b, i, j);
    }
  }
  for (Index first = 0; first < points_.size(); first += n_lanes) {
    for (Index l = 0; l < L; ++l) {
      offset_[l] = joint_.marginal(l).difference(points_.lanes(first, l), proposals_(proposal, l));
    }
    if (any(squared_length(offset_.data()) < least_gap_)) return true;
  }
  return false;
}

Lanes Starts::squared_length(const Lanes* vector) const {
  return ascent_.squared_length(metric_.data(), vector);
}

}  // namespace mixlet
