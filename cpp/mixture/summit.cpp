// The highest peak over several targets, for much less than it costs to find them all.
//
// At a distance of d widths from a peak, the log-density is at most d^2 / 2 lower (by Jensen's
// inequality). Every peak has a start near it, so the starts that are far below the best peak so
// far need no climb. Nor do those from which the way to it is straight uphill.
#include <algorithm>
#include <cmath>

#include "mixture/queries.hpp"
#include "mixture/starts.hpp"

namespace mixlet {
namespace {

class SummitFinder {
 public:
  explicit SummitFinder(const Batch& batch)
      : ascent_(batch), starts_(ascent_), L(batch.n_targets()), u_(L), from_(L), summit_(L) {}

  void find(Index row, double* place) {
    ascent_.load(row);
    height_ = -infinity;
    std::ranges::fill(summit_, std::numeric_limits<double>::quiet_NaN());
    starts_.list_peaks();
    const Index n_peaks = starts_.points().size();
    survey(0);
    climb_open_starts();
    const double least = height_ - margin + std::log(Starts::least_say);
    tall_.clear();
    for (Index k = 0; k < n_peaks; ++k) {
      if (own_heights_[k] > least) tall_.push_back(k);
    }
    // Where many pairs overlap, one place between each is dense enough.
    starts_.add_overlaps(tall_, std::span(Starts::tilts).first(std::ssize(tall_) <= 12 ? 3 : 1));
    survey(n_peaks);
    climb_open_starts();
    for (Index l = 0; l < L; ++l) place[l] = first_of(joint().marginal(l).from_working(summit_[l]));
  }

 private:
  static constexpr double margin = 1.0;

  struct Start {
    Index point;
    double height;
  };

  Joint& joint() { return ascent_.joint(); }

  // Opens the starts from this one on, highest first.
  void survey(Index first_point) {
    const Points& points = starts_.points();
    const std::vector<Index>& components = starts_.components();
    own_heights_.resize(components.size());
    for (Index first = first_point; first < points.size(); first += n_lanes) {
      for (Index l = 0; l < L; ++l) u_[l] = points.lanes(first, l);
      const LaneValues heights = values_of(joint().log_density(u_.data()));
      for (Index p = first; p < std::min(first + n_lanes, points.size()); ++p) {
        const double height = heights[p - first];
        if (height > height_ - margin) open_.push_back({p, height});
        if (p >= std::ssize(components)) continue;
        own_heights_[p] = height + std::log(values_of(joint().shares()[components[p]])[p - first]);
      }
    }
    std::ranges::stable_sort(open_, std::greater{}, &Start::height);
  }

  void climb_open_starts() {
    for (close_settled_starts(); !open_.empty(); close_settled_starts()) {
      const Index count = load_open_starts(0, u_);
      const LaneValues heights = values_of(ascent_.climb_to_peak(u_.data()));
      for (Index lane = 0; lane < count; ++lane) {
        if (!(heights[lane] > height_)) continue;
        height_ = heights[lane];
        for (Index l = 0; l < L; ++l) summit_[l] = values_of(u_[l])[lane];
      }
      open_.erase(open_.begin(), open_.begin() + count);
    }
  }

  void close_settled_starts() {
    if (height_ == -infinity) return;
    const auto is_low = [&](const Start& start) { return start.height < height_ - margin; };
    std::erase_if(open_, is_low);
    for (Index first = 0; first < std::ssize(open_); first += n_lanes) {
      const Index count = load_open_starts(first, from_);
      const LaneIndices which = consecutive(first, count);
      Lanes height = by_lane([&](Index i) { return open_[which[i]].height; });
      Lanes is_uphill = height == height;
      for (const double t : {0.01, 0.1, 0.3, 0.6}) {
        for (Index l = 0; l < L; ++l)
          u_[l] = from_[l] + t * joint().marginal(l).difference(summit_[l], from_[l]);
        const Lanes next = joint().log_density(u_.data());
        is_uphill = is_uphill & (height <= next) & (next <= height_);
        height = next;
      }
      const LaneValues settled = values_of(is_uphill & 1.0);
      for (Index i = 0; i < count; ++i) {
        if (settled[i] != 0) open_[first + i].height = -infinity;
      }
    }
    std::erase_if(open_, is_low);
  }

  // Returns how many of the lanes are in use.
  Index load_open_starts(Index first, std::vector<Lanes>& u) const {
    const Index count = std::min(n_lanes, std::ssize(open_) - first);
    const LaneIndices which = consecutive(first, count);
    for (Index l = 0; l < L; ++l)
      u[l] = by_lane([&](Index i) { return starts_.points()(open_[which[i]].point, l); });
    return count;
  }

  Ascent ascent_;
  Starts starts_;
  Index L;
  std::vector<Lanes> u_, from_;
  std::vector<double> summit_;
  double height_ = 0;                // the log-density there
  std::vector<double> own_heights_;  // that of each component alone, at its peak
  std::vector<Index> tall_;
  std::vector<Start> open_;
};

}  // namespace

void highest_joint_peak(const Batch& batch, double* result, int n_threads) {
  for_each_chunk(chunks_of(batch, 30), n_threads, [&](Chunk chunk) {
    SummitFinder finder(batch);
    for (Index row = chunk.begin; row < chunk.end; ++row) {
      check_interrupt();
      finder.find(row, result + row * batch.n_targets());
    }
  });
}

}  // namespace mixlet
