#include "mixture/landscape.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/lattice.hpp"
#include "mixture/roots.hpp"

namespace mixlet {

void Ruler::measure(const Marginal& mixture) {
  repeat_ = mixture.family().is_periodic() ? mixture.family().period() : 0;
  peaks_.clear();
  widths_.clear();
  lowest_peak_ = infinity;
  highest_peak_ = -infinity;
  for (Index k = 0; k < mixture.n_components(); ++k) {
    if (!(first_of(mixture.weight(k)) > 0)) continue;
    const Bump bump = mixture.bump(k);
    peaks_.push_back(first_of(bump.peak));
    widths_.push_back(first_of(bump.width));
    lowest_peak_ = std::min(lowest_peak_, peaks_.back());
    highest_peak_ = std::max(highest_peak_, peaks_.back());
  }
  peaks_.resize(round_up(std::ssize(peaks_), Pack<double>::size), 0);
  widths_.resize(peaks_.size(), infinity);
}

void Ruler::mark(double low, double high, std::vector<double>& points) const {
  using V = Pack<double>;
  for (double u = low; u < high;) {
    points.push_back(u);
    V nearest = infinity;
    for (Index k = 0; k < std::ssize(peaks_); k += V::size) {
      V offset = V::load(&peaks_[k]) - u;
      if (repeat_ > 0) offset -= repeat_ * floor(offset / repeat_ + 0.5);
      const V size = 0.35 * max(V::load(&widths_[k]), abs(offset));
      nearest = select(size > 0.0, min(nearest, size), nearest);
    }
    u += std::max({min_lanes(nearest), 0x1p-52 * std::abs(u), 1e-300});
  }
  points.push_back(high);
}

void Landscape::survey(Index row) {
  mixture_->load(same_index(row));
  const Family& family = mixture_->family();
  if (family.is_discrete()) return Profile(*mixture_).find_turns(turns_);
  ruler_.measure(*mixture_);
  grid_.clear();
  brackets_.clear();
  turns_.clear();
  if (!std::isfinite(ruler_.highest_peak() - ruler_.lowest_peak())) return;
  // On a line, the density rises up to the first component's peak, and falls after the last.
  const bool is_line = !family.is_periodic();
  const double low = is_line ? ruler_.lowest_peak() : family.low,
               high = is_line ? ruler_.highest_peak() : family.high;
  ruler_.mark(low, high, grid_);

  const Index n = std::ssize(grid_);
  samples_.resize(n);
  for (Index i = 0; i < n; i += n_lanes)
    evaluate(&grid_[i], std::min(n_lanes, n - i), &samples_[i]);
  if (!is_line) samples_.back().slope = samples_.front().slope;
  if (is_line && !(samples_.front().slope > 0)) brackets_.push_back({{low, 1, 0}, {low, -1, 0}});
  for (Index i = 1; i < n; ++i) examine(samples_[i - 1], samples_[i], 0);
  if (is_line && samples_.back().slope > 0) brackets_.push_back({{high, 1, 0}, {high, -1, 0}});
  solve_brackets();
  is_line ? add_ends() : cut_circle();
  drop_ripples();
}

void Landscape::evaluate(const double* points, Index count, Sample* samples) {
  const Local local =
      mixture_->local(by_lane([&](Index i) { return points[std::min(i, count - 1)]; }));
  const LaneValues slopes = values_of(local.slope), bends = values_of(local.bend);
  for (Index i = 0; i < count; ++i) samples[i] = {points[i], slopes[i], bends[i]};
}

void Landscape::examine(const Sample& left, const Sample& right, int depth) {
  constexpr int deepest = 5;
  const double width = right.u - left.u, rise = right.slope - left.slope;
  const bool is_rising = left.slope > 0, turns = is_rising != (right.slope > 0);
  bool may_hide_turns;
  if (turns) {  // unless the slope runs straight through zero, it may do so three times
    const double a = left.bend * width / rise, b = right.bend * width / rise;
    may_hide_turns = a < 0.4 || b < 0.4 || a + b > 3.2;
  } else {  // a tangent reaches zero, and the slope curves as if to come back
    const double sign = is_rising ? 1 : -1;
    may_hide_turns = sign * (left.slope + width * left.bend) < 0 ||
                     sign * (right.slope - width * right.bend) < 0;
  }

  if (may_hide_turns && depth < deepest) {
    constexpr Index n_inner = 8;
    std::array<double, n_inner> points;
    std::array<Sample, n_inner + 2> samples{left};
    samples.back() = right;
    for (Index i = 0; i < n_inner; ++i) points[i] = left.u + width * (i + 1) / (n_inner + 1);
    for (Index i = 0; i < n_inner; i += n_lanes) evaluate(&points[i], n_lanes, &samples[i + 1]);
    for (Index i = 0; i <= n_inner; ++i) examine(samples[i], samples[i + 1], depth + 1);
  } else if (turns) {
    brackets_.push_back({left, right});
  }
}

void Landscape::solve_brackets() {
  for (Index first = 0; first < std::ssize(brackets_); first += n_lanes) {
    const Index count = std::min(n_lanes, std::ssize(brackets_) - first);
    const LaneIndices which = consecutive(first, count);
    const Lanes low = by_lane([&](Index i) { return brackets_[which[i]].left.u; });
    const Lanes high = by_lane([&](Index i) { return brackets_[which[i]].right.u; });
    const Lanes at_low = by_lane([&](Index i) { return brackets_[which[i]].left.slope; });
    const Lanes at_high = by_lane([&](Index i) { return brackets_[which[i]].right.slope; });
    const Lanes sign = select(at_low > 0.0, -1.0, 1.0);
    const auto slope = [&](const Lanes& u) {
      const Local local = mixture_->local(u);
      return Tangent{sign * local.slope, sign * local.bend};
    };
    const Lanes start = low + (high - low) * (at_low / (at_low - at_high));
    const Lanes root = find_root(slope, low, high, start, 1e-11 * abs(at_high - at_low));
    const Local local = mixture_->local(root);
    const LaneValues u = values_of(root), logs = values_of(local.log),
                     bends = values_of(local.bend);
    for (Index i = 0; i < count; ++i) turns_.push_back({u[i], logs[i], bends[i]});
  }
}

void Landscape::add_ends() {
  const Family& family = mixture_->family();
  const auto end = [&](double u, const Turn& peak) {
    return Turn{
        u,
        std::isfinite(u) ? std::min(peak.log_density, first_of(mixture_->local(u).log)) : -infinity,
        0};
  };
  turns_.insert(turns_.begin(), end(family.low, turns_.front()));
  turns_.push_back(end(family.high, turns_.back()));
}

// Cut at its deepest valley, a circle is like a line.
void Landscape::cut_circle() {
  const Family& family = mixture_->family();
  if (turns_.empty()) {  // it is flat
    const double level = first_of(mixture_->local(family.low).log);
    turns_ = {{family.low, level, 0}, {ruler_.lowest_peak(), level, 0}, {family.high, level, 0}};
    return;
  }
  Index deepest = brackets_.front().left.slope > 0 ? 1 : 0;
  for (Index valley = deepest; valley < std::ssize(turns_); valley += 2) {
    if (turns_[valley].log_density < turns_[deepest].log_density) deepest = valley;
  }
  turns_.push_back(turns_[deepest]);
  turns_.back().u += family.period();
  for (Index i = 0; i < deepest; ++i) turns_[i].u += family.period();
  std::rotate(turns_.begin(), turns_.begin() + deepest, turns_.end() - 1);
}

// On a flat top, rounding alone makes peaks and valleys.
void Landscape::drop_ripples() {
  for (Index valley = std::ssize(turns_) - 3; valley > 0; valley -= 2) {
    const bool left_is_lower = turns_[valley - 1].log_density < turns_[valley + 1].log_density;
    const double lower_peak = turns_[left_is_lower ? valley - 1 : valley + 1].log_density;
    if (lower_peak - turns_[valley].log_density > 4e-15 * (1 + std::abs(lower_peak))) continue;
    const auto first = turns_.begin() + (left_is_lower ? valley - 1 : valley);
    turns_.erase(first, first + 2);
  }
}

}  // namespace mixlet
