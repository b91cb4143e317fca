// Means and covariances, by the law of total variance (PRML 5.158 and 5.160).
#include "mixture/joint.hpp"
#include "mixture/queries.hpp"

namespace mixlet {
namespace {

// Writes the inverse of component k's factor, C, whose product C C' is its covariance.
void invert_factor(const Joint& joint, Index k, Lanes* inverse) {
  const Index L = joint.L;
  for (Index i = 0; i < L; ++i) {
    for (Index j = 0; j <= i; ++j) {
      Lanes sum = i == j ? 1.0 : 0.0;
      for (Index p = j; p < i; ++p) sum -= joint.factor(k, i, p) * inverse[p * L + j];
      inverse[i * L + j] = sum / joint.factor(k, i, i);
    }
  }
}

// A component of weight zero counts for nothing, even if its moments overflow.
Lanes weigh(const Lanes& weight, const Lanes& x) { return (weight > 0.0) & (weight * x); }

}  // namespace

void moments(const Batch& batch, bool as_matrix, double* means, double* spreads, int n_threads) {
  const Index K = batch.n_components(), L = batch.n_targets(), width = as_matrix ? L * L : L;
  for_each_chunk(chunks_of(batch, 1), n_threads, [&](Chunk chunk) {
    Joint joint(batch);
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
        cells.write(centers[l], means + l, L, 0);
      }

      std::fill_n(sums.data(), width, Lanes(0.0));
      for (Index k = 0; k < K; ++k) {
        const Lanes& weight = joint.marginal(0).weight(k);
        const auto offset = [&](Index l) { return parts[k * L + l].mean - centers[l]; };
        if (joint.is_correlated) invert_factor(joint, k, root.data());
        for (Index i = 0; i < L; ++i) {
          for (Index j = as_matrix ? 0 : i; j <= i; ++j) {
            Lanes product = offset(i) * offset(j);
            if (joint.is_correlated) {
              for (Index p = 0; p <= j; ++p) product += root[i * L + p] * root[j * L + p];
            } else if (i == j) {
              product += parts[k * L + i].variance;
            }
            sums[as_matrix ? j * L + i : i] = sums[as_matrix ? i * L + j : i] +=
                weigh(weight, product);
          }
        }
      }
      for (Index i = 0; i < width; ++i) cells.write(sums[i], spreads + i, width, 0);
    });
  });
}

}  // namespace mixlet
