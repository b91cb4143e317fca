// The derivatives of a mean or a quantile by the components' parameters.
//
// To first order, each of those answers is a weighted sum of one number from each component. That
// number is a smooth function of two or three parameters on a known scale, so a central difference
// has nine digits, and serves every family.
#include "mixture/marginal.hpp"
#include "mixture/queries.hpp"
#include "runtime/math/sine.hpp"

namespace mixlet {
namespace {

// Component k's number, about the mixture as it was when this was made.
class Contribution {
 public:
  Contribution(Marginal& mixture, const Lanes* quantile)
      : mixture_(mixture), family_(mixture.family()), is_mean_(!quantile) {
    if (family_.is_periodic()) circular_ = circular_moments(mixture);
    if (is_mean_) return;
    u_ = mixture.to_working(*quantile);
    // A quantile on a point mass stays there.
    const Lanes is_free = family_.is_clipped ? (family_.low < u_) & (u_ < family_.high) : u_ == u_;
    slope_ = is_free & -exp(-mixture.local(u_).log);
    if (!family_.is_periodic()) return;
    cut_ = circular_.mean - family_.period() / 2;
    u_ = circular_.mean + mixture.difference(u_, circular_.mean);
    by_mean_ = -slope_ * exp(mixture.local(cut_).log);
  }

  Lanes operator()(Index k) const {
    if (is_mean_) return of_mean(k);
    if (family_.is_discrete()) return 0.0;
    const Lanes part = slope_ * mixture_.mass_below(k, u_, cut_);
    return family_.is_periodic() ? part + by_mean_ * of_mean(k) : part;
  }

 private:
  Lanes of_mean(Index k) const {
    const auto [mean, variance] = mixture_.moments(k);
    if (!family_.is_periodic()) return mean;
    const double radians = 2 * std::numbers::pi / family_.period();
    return exp(0.5 * square(radians) * (circular_.variance - variance)) *
           sin_pi(2.0 * (mean - circular_.mean) / family_.period()) / radians;
  }

  const Marginal& mixture_;
  const Family& family_;
  bool is_mean_;
  Moments circular_{};
  Lanes u_ = 0.0, cut_ = 0.0, slope_ = 0.0, by_mean_ = 0.0;
};

}  // namespace

void sensitivities(const Batch& batch, Index target, const ArrayView<1>* quantiles, double* result,
                   int n_threads) {
  const Index K = batch.n_components(), n_rows = batch.n_rows();
  const Family& family = batch.families[target];
  // An uncut normal's mean is its centre.
  const bool is_plain = !quantiles && family.is_normal() && !family.is_log;
  for_each_chunk(chunks_of(batch, 8), n_threads, [&](Chunk chunk) {
    const auto mixture = Marginal::make(batch, target);
    const Scratch<Lanes> after(K), before(K), ahead(K);
    const auto load = [&](const LaneIndices& rows) { mixture->load(rows); };
    for_each_cell(chunk, 1, load, [&](const Cells& cells) {
      const auto write = [&](Index group, Index k, const Lanes& values) {
        cells.write((mixture->weight(k) > 0.0) & values, result + group * n_rows * K + k, K, 0);
      };
      const Lanes y = by_lane([&](Index i) { return quantiles ? (*quantiles)(cells.rows[i]) : 0; });
      const Contribution part(*mixture, quantiles ? &y : nullptr);
      for (Index k = 0; k < K; ++k) write(0, k, part(k));
      for (int which = 0; which < (batch.dof.data ? 3 : 2); ++which) {
        if (is_plain || (which == 2 && family.kernel != Kernel::student_t)) {
          for (Index k = 0; k < K; ++k) write(1 + which, k, which == 1 ? mixture->weight(k) : 0.0);
          continue;
        }
        mixture->nudge(which, 1e-4, after.data());
        for (Index k = 0; k < K; ++k) ahead[k] = part(k);
        mixture->nudge(which, -1e-4, before.data());
        for (Index k = 0; k < K; ++k)
          write(1 + which, k, mixture->weight(k) * (ahead[k] - part(k)) / (after[k] - before[k]));
      }
    });
  });
}

}  // namespace mixlet
