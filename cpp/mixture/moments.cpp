// Means and covariances, by the law of total variance (PRML 5.158 and 5.160).
#include <cmath>

#include "mixture/joint.hpp"
#include "mixture/queries.hpp"
#include "mixture/triangular.hpp"

namespace mixlet {
namespace {

// A component of weight zero counts for nothing, even if its moments overflow.
Lanes weigh(const Lanes& weight, const Lanes& x) { return (weight > 0.0) & (weight * x); }

// The covariance of two targets, from that on their working scales.
Lanes in_units(const Lanes& covariance, const Family& a, const Moments& of_a, const Family& b,
               const Moments& of_b) {
  const Lanes factor =
      (a.is_log ? of_a.mean + a.shift : 1.0) * (b.is_log ? of_b.mean + b.shift : 1.0);
  if (!a.is_log || !b.is_log) return factor * covariance;
  const Lanes growth = expm1(abs(covariance));
  return factor * select(covariance < 0.0, -growth / (1.0 + growth), growth);
}

}  // namespace

void moments(const Batch& batch, bool as_matrix, double* means, double* spreads, int n_threads) {
  const Index K = batch.n_components(), L = batch.n_targets(), width = as_matrix ? L * L : L;
  for_each_chunk(chunks_of(batch, 1), n_threads, [&](Chunk chunk) {
    Joint joint(batch, /*with_correlations=*/as_matrix);
    const Scratch<Moments> parts(K * L);
    const Scratch<Lanes> centers(L), sums(width), root(joint.is_correlated ? L * L : 0);
    const auto load = [&](const LaneIndices& rows) { joint.load(rows); };
    for_each_cell(chunk, 1, load, [&](const Cells& cells) {
      for (Index l = 0; l < L; ++l) {
        const Marginal& target = joint.marginal(l);
        centers[l] = 0.0;
        for (Index k = 0; k < K; ++k) {
          parts[k * L + l] = target.moments(k);
          centers[l] += weigh(target.weight(k), parts[k * L + l].mean);
        }
      }

      std::fill_n(sums.data(), width, Lanes(0.0));
      for (Index k = 0; k < K; ++k) {
        const Lanes& weight = joint.marginal(0).weight(k);
        const auto offset = [&](Index l) { return parts[k * L + l].mean - centers[l]; };
        if (joint.is_correlated) invert_lower(L, &joint.factor(k, 0, 0), root.data());
        for (Index i = 0; i < L; ++i) {
          for (Index j = as_matrix ? 0 : i; j <= i; ++j) {
            Lanes product = offset(i) * offset(j);
            if (joint.is_correlated) {
              const Lanes within = outer_square(L, root.data(), i, j);
              product += in_units(within, batch.families[i], parts[k * L + i], batch.families[j],
                                  parts[k * L + j]);
            } else if (i == j) {
              product += parts[k * L + i].variance;
            }
            sums[as_matrix ? j * L + i : i] = sums[as_matrix ? i * L + j : i] +=
                weigh(weight, product);
          }
        }
      }
      for (Index l = 0; l < L; ++l) {
        if (batch.families[l].is_periodic()) {
          const Moments circular = circular_moments(joint.marginal(l));
          centers[l] = circular.mean;
          sums[as_matrix ? l * L + l : l] = circular.variance;
        }
        cells.write(centers[l], means + l, L, 0);
      }
      for (Index i = 0; i < width; ++i) cells.write(sums[i], spreads + i, width, 0);
    });
  });
}

}  // namespace mixlet
