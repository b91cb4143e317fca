#include "mixture/lattice.hpp"

#include <algorithm>
#include <numeric>

#include "mixture/cells.hpp"

namespace mixlet {

Lanes lattice_quantile(const Marginal& mixture, const Lanes& level, const Lanes& guess) {
  const Family& family = mixture.family();
  // The CDF is short of the level at `low`, and reaches it at `high`. Strides from the guess double
  // until they pass the middle of the two.
  Lanes low = family.low - family.step, high = family.high, stride = family.step;
  Lanes u = max(mixture.up_to(min(guess, family.high - family.step)), family.low);
  Lanes active = (level > 0.0) & (level < 1.0) & (abs(u) < infinity);
  while (any(active)) {
    const Lanes is_enough = mixture.tail(u, 1.0).mass >= level;
    high = select(active & is_enough, u, high);
    low = select(active & !is_enough, u, low);
    const Lanes reach = min(max(stride, 0x1p-52 * abs(u)), 0.5 * (high - low));
    u = mixture.up_to(select(is_enough, high - reach, low + reach) + 0.25 * family.step);
    stride = 2.0 * reach;
    active = active & (low < u) & (u < high);
  }
  return select(level > 0.0, high, family.low);
}

void CdfTable::fill(const Marginal& mixture, Index capacity) {
  constexpr double rare = 1e-4;
  const double step = mixture.family().step;
  before_first_ = working_quantile(mixture, rare) - step;
  levels_.clear();
  do {
    levels_.push_back(mixture.tail(before_first_ + step * std::ssize(levels_), 1.0).mass);
  } while (std::ssize(levels_) < capacity && any(levels_.back() < 1 - rare));
}

Lanes CdfTable::quantile(const Marginal& mixture, const Lanes& level) const {
  Lanes n_short = 0.0;
  for (const Lanes& reached : levels_) n_short += (reached < level) & 1.0;
  const Lanes is_known = (levels_.front() < level) & (level <= levels_.back()) & (level < 1.0);
  const Lanes found = before_first_ + mixture.family().step * n_short;
  return all(is_known) ? found : select(is_known, found, working_quantile(mixture, level));
}

Lanes sum_tail(const Marginal& mixture, const Lanes& y, double side, bool squared) {
  const Family& family = mixture.family();
  const double step = family.step, direction = -side;
  const Lanes u = mixture.up_to(y), start = u + direction * step;
  const Lanes here = mixture.tail(u, side).mass;
  const auto width_at = [&](const Lanes& j) {
    const Lanes place = start + direction * step * j;
    // Counts can have a power law at zero. Further panels keep a far tail's first digits.
    Lanes width = family.is_count() ? place * (side > 0 ? 0.5 : 1) : infinity;
    width = select(here < 0.01, min(width, step * j), width);
    for (Index k = 0; k < mixture.n_components(); ++k) {
      const auto [peak, scale] = mixture.bump(k);
      const Lanes ahead = direction * (peak - place);
      const Lanes room = max(2.0 * scale, max(0.4 * ahead, -0.7 * ahead));
      width = select(mixture.weight(k) > 0.0, min(width, room), width);
    }
    return max(width, 0x1p-50 * abs(place)) / step;
  };
  Lanes sum = 0.0;
  walk_cells((side > 0 ? u - family.low : family.high - start) / step, squared ? 1e-7 : 1e-16,
             [&](const Lanes& j) { return mixture.tail(start + direction * step * j, side).mass; },
             width_at,
             [&](const Lanes&, const Lanes& times, const Lanes& mass) {
               sum += times * (squared ? mass * mass : mass);
             });
  return step * sum + max(side > 0 ? y - u : start - y, 0.0) * (squared ? here * here : here);
}

template <class Choose>
void Profile::refine(double negligible, double limit, const Choose& choose) {
  constexpr int most_rounds = 40;
  const LaneValues ends = values_of(working_quantile(
      mixture_, by_lane([=](Index i) { return i ? 1 - negligible : negligible; })));
  const double first = std::round((ends[0] - family_.origin) / family_.step),
               last = std::round((std::min(std::max(limit, ends[0]), ends[1]) - family_.origin) /
                                 family_.step);
  foci_ = {first, last};
  blocks_.clear();
  if (!std::isfinite(last - first)) return;
  for (std::size_t round = 0, n_foci = 0; round < most_rounds && n_foci < foci_.size(); ++round) {
    n_foci = foci_.size();
    lay_out(first, last);
    choose();
  }
}

void Profile::focus(const Block& block) {
  // Past 2^40 values, neighbours' probabilities differ by less than their rounding.
  if (block.size > std::max(1.0, 0x1p-40 * std::abs(block.first)))
    foci_.push_back(block.first + std::floor(block.size / 2));
}

void Profile::lay_out(double first, double last) {
  std::vector<std::pair<double, double>> bumps;
  for (Index k = 0; k < mixture_.n_components(); ++k) {
    const auto [peak, width] = mixture_.bump(k);
    if (first_of(mixture_.weight(k)) > 0)
      bumps.emplace_back((first_of(peak) - family_.origin) / family_.step,
                         first_of(width) / family_.step);
  }
  blocks_.clear();
  for (double place = first; place <= last; place += blocks_.back().size) {
    double size = last - place;
    for (const auto& [peak, width] : bumps)
      size = std::min(size, std::max(width, std::abs(peak - place)) / 8);
    for (const double focus : foci_) size = std::min(size, std::abs(focus - place) / 3);
    blocks_.push_back(
        {place, std::max({std::floor(size), 1.0, std::floor(0x1p-45 * std::abs(place))})});
  }
  for (Index i = 0; i < std::ssize(blocks_); i += n_lanes) {
    const Index count = std::min(n_lanes, std::ssize(blocks_) - i);
    const LaneIndices which = consecutive(i, count);
    const Lanes start = by_lane([&](Index lane) { return value(blocks_[which[lane]].first); });
    const Lanes size = by_lane([&](Index lane) { return blocks_[which[lane]].size; });
    const Lanes logs = mixture_.local(start + family_.step * floor(0.5 * size)).log;
    const Lanes before = start - family_.step;
    const LaneValues heights = values_of(logs);
    const LaneValues masses = values_of(
        any(size > 1.0) ? mixture_.mass(before, before + family_.step * size) : exp(logs));
    for (Index lane = 0; lane < count; ++lane) {
      blocks_[i + lane].log_height = heights[lane];
      blocks_[i + lane].mass = masses[lane];
    }
  }
}

void Profile::find_turns(std::vector<Turn>& turns) {
  constexpr double rounding = 1e-11;
  turns.clear();
  double limit = family_.high < infinity ? infinity : -infinity;  // past it, all components fall
  for (Index k = 0; k < mixture_.n_components(); ++k)
    limit = std::max(limit, first_of(mixture_.bump(k).peak) + 2 * family_.step);
  refine(1e-13, limit, [&] {
    turns = {{family_.low - family_.step, -infinity, 0}};
    const Block* extreme = &blocks_.front();  // since the last turn
    const auto turn = [&] {
      if (turns.size() % 2 == 1) focus(*extreme);
      turns.push_back({value(extreme->first), extreme->log_height, 0});
    };
    for (const Block& block : blocks_) {
      const double gain =
          (turns.size() % 2 == 1 ? 1 : -1) * (block.log_height - extreme->log_height);
      if (gain < -rounding) turn();
      if (gain < -rounding || gain > 0) extreme = &block;
    }
    if (turns.size() % 2 == 1) turn();
    turns.push_back({family_.high, -infinity, 0});
  });
}

void Profile::find_region(double coverage, std::vector<double>& ends) {
  refine(std::max(1e-4 * (1 - coverage), 1e-15), infinity, [&] {
    std::vector<Block*> order;
    for (Block& block : blocks_) order.push_back(&block);
    std::ranges::stable_sort(order, std::greater{}, &Block::log_height);
    double mass = 0;
    for (Block* block : order) {
      block->is_chosen = true;
      if ((mass += block->mass) >= coverage - 1e-14) break;
    }
    ends.clear();
    for (Index i = 0, n = std::ssize(blocks_); i <= n; ++i) {
      const bool was_in = i > 0 && blocks_[i - 1].is_chosen, is_in = i < n && blocks_[i].is_chosen;
      if (was_in == is_in) continue;
      const Block& inner = blocks_[is_in ? i : i - 1];
      ends.push_back(value(inner.first + (is_in ? 0 : inner.size - 1)));
      focus(blocks_[std::max<Index>(i - 1, 0)]);
      focus(blocks_[std::min(i, n - 1)]);
    }
  });
}

}  // namespace mixlet
