#pragma once

#include <limits>
#include <utility>

#include "mixture/lanes.hpp"

namespace mixlet {

struct Tangent {
  Lanes value, slope;
};

// In each lane, finds where f(x), which returns a Tangent, rises through zero between `low` and
// `high`. It takes Newton's steps while they shrink fast enough, and bisects otherwise. It ends
// when |f| <= tolerance, or when no number is left between the bounds.
template <class F>
Lanes find_root(const F& f, Lanes low, Lanes high, Lanes start, Lanes tolerance) {
  constexpr int enough_to_bisect_any_range = 4400;
  constexpr double half_ulp = std::numeric_limits<double>::epsilon() / 2;
  Lanes x = clamp(start, low, high);
  Lanes active = low < high;
  Lanes last_step = high - low, step_before = last_step;
  for (int i = 0; i < enough_to_bisect_any_range && any(active); ++i) {
    const auto [value, slope] = f(x);
    const Lanes is_below = value < 0.0;
    low = select(is_below, x, low);
    high = select(is_below, high, x);
    const Lanes middle = 0.5 * low + 0.5 * high;
    active = active & (abs(value) > tolerance) & (low < middle) & (middle < high);

    // A step too small to move x tries its neighbour, which closes the bounds if that is the root.
    const Lanes least = 1.01 * half_ulp * abs(x);
    const Lanes step = max(abs(value / slope), least);
    const Lanes newton = x + select(is_below, step, -step);
    const Lanes is_sound =
        (slope > 0.0) & (low < newton) & (newton < high) & (step <= 0.5 * step_before);
    const Lanes next = select(is_sound, newton, middle);
    step_before = std::exchange(last_step, abs(next - x));
    x = select(active, next, x);
  }
  return x;
}

}  // namespace mixlet
