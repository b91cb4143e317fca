// Draws a component, then a value from it. Each draw has a random stream of its own, so the result
// does not depend on how the work is shared out.
#include "mixture/marginal.hpp"
#include "mixture/queries.hpp"
#include "runtime/math/random.hpp"
#include "runtime/math/sine.hpp"

namespace mixlet {
namespace {

class Sampler {
 public:
  Sampler(const Batch& batch, Index size, std::uint64_t seed, double* result)
      : batch_(batch),
        K(batch.n_components()),
        L(batch.n_targets()),
        size_(size),
        seed_(Random(seed).bits()),
        result_(result),
        cumulative_(K),
        offsets_(L) {
    for (Index l = 0; l < L; ++l) marginals_.push_back(Marginal::make(batch, l));
  }

  void load(const LaneIndices& rows) {
    Lanes sum = 0.0;
    for (Index k = 0; k < K; ++k) {
      cumulative_[k] = sum += by_lane([&](Index i) { return batch_.weights(rows[i], k); });
    }
  }

  void draw(const Cells& cells) {
    Index n_used = 0;
    const auto uniform = [&](std::uint64_t seed) {
      const Index which = n_used++;
      return by_lane([&](Index i) {
        return Random::uniform_at(seed,
                                  (cells.rows[i] * size_ + cells.points[i]) * (2 * L + 1) + which);
      });
    };
    const LaneIndices chosen = choose(uniform(seed_));
    const auto parameter = [&](const auto& array, auto... place) {
      return by_lane([&](Index i) { return array(cells.rows[i], chosen[i], place...); });
    };

    for (Index l = 0; l < L; ++l) {
      Marginal& component = *marginals_[l];
      const Family& family = component.family();
      const auto by_inversion = [&](const Lanes& level) {
        component.load(cells.rows, &chosen);
        return working_quantile(component, level);
      };
      if (family.kernel != Kernel::normal) {
        cells.write(by_inversion(uniform(seed_)), result_ + l, size_ * L, L);
        continue;
      }
      const Lanes radius = sqrt(-2.0 * log(uniform(seed_)));  // Box and Muller
      Lanes offset = radius * sin_pi(uniform(seed_) - 0.5);
      if (batch_.is_correlated()) {
        for (Index j = 0; j < l; ++j) offset -= parameter(batch_.factors, l, j) * offsets_[j];
        offset = offsets_[l] = offset / parameter(batch_.factors, l, l);
      } else {
        offset *= parameter(batch_.scales, l);
      }
      Lanes u = parameter(batch_.means, l) + offset;
      const Lanes is_cut_off = (u < family.low) | (u > family.high);
      if (family.is_truncated() && any(is_cut_off)) {
        --n_used;  // the same place in another stream
        u = select(is_cut_off, by_inversion(uniform(~seed_)), u);
      }
      cells.write(component.from_working(u), result_ + l, size_ * L, L);
    }
  }

 private:
  LaneIndices choose(const Lanes& uniform) const {
    const Lanes threshold = uniform * cumulative_[K - 1];
    Lanes n_below = 0.0;
    for (Index k = 0; k < K - 1; ++k) n_below += (cumulative_[k] < threshold) & 1.0;
    const LaneValues counts = values_of(n_below);
    LaneIndices chosen;
    for (Index i = 0; i < n_lanes; ++i) chosen[i] = static_cast<Index>(counts[i]);
    return chosen;
  }

  const Batch& batch_;
  Index K, L, size_;
  std::uint64_t seed_;
  double* result_;
  Scratch<Lanes> cumulative_, offsets_;
  std::vector<std::unique_ptr<Marginal>> marginals_;
};

}  // namespace

void sample(const Batch& batch, Index size, std::uint64_t seed, double* result, int n_threads) {
  for_each_chunk(chunks_of(batch, size), n_threads, [&](Chunk chunk) {
    Sampler sampler(batch, size, seed, result);
    for_each_cell(
        chunk, size, [&](const LaneIndices& rows) { sampler.load(rows); },
        [&](const Cells& cells) { sampler.draw(cells); });
  });
}

}  // namespace mixlet
