// Everything that can be asked of a batch of mixtures. Results are in row-major order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mixture/batch.hpp"

namespace mixlet {

// The questions that are put to each target on its own.
enum class Query {
  cdf,
  below,  // P(Y < y)
  sf,
  quantile,
  crps,
  excess_above,  // E[max(Y - y, 0)]
  excess_below,  // E[max(y - Y, 0)]
  mass,          // between two values
};

// `values`, `upper_values` (which only the mass reads) and the result are (n, m, L).
void answer(const Batch& batch, Query query, const ArrayView<3>& values,
            const ArrayView<3>& upper_values, double* result, int n_threads);

// The joint density, or its logarithm, at (n, m, L) points. Writes (n, m).
void density(const Batch& batch, const ArrayView<3>& points, bool as_log, double* result,
             int n_threads);

// The same logarithm for independent targets that are exact, or lie between two ends, or are NaN
// and integrated out.
void log_likelihood(const Batch& batch, const ArrayView<3>& lower, const ArrayView<3>& upper,
                    double* result, int n_threads);

// The sum over rows of row_weights (n) times the density at (n, m, L) points. Writes (m).
void total_density(const Batch& batch, const ArrayView<3>& points, const ArrayView<1>& row_weights,
                   double* result, int n_threads);

// Writes (n, L) means, and (n, L) variances or, with `as_matrix`, (n, L, L) covariances.
void moments(const Batch& batch, bool as_matrix, double* means, double* spreads, int n_threads);

// Writes (n, size, L).
void sample(const Batch& batch, Index size, std::uint64_t seed, double* result, int n_threads);

// The derivatives of one target's mean, or of the (n) quantiles given, by each component's weight,
// scale, centre and any degrees of freedom. Writes (3 or 4, n, K).
void sensitivities(const Batch& batch, Index target, const ArrayView<1>* quantiles, double* result,
                   int n_threads);

// Writes (n, K) numbers from 0 to n_kept - 1, which are the same for components that are to merge.
void group_components(const Batch& batch, Index n_kept, double* result, int n_threads);

// Records of `width` numbers, of which each row has any number.
struct Ragged {
  Index width;
  std::vector<Index> counts;                 // by row
  std::vector<std::vector<double>> records;  // in pieces, in the order of the rows

  // Writes (n, length, width), filled up with NaN.
  void pad(Index length, double* result) const;
};

// Records of (L coordinates, density, mass), highest first. A peak is left out if it rises above
// the pass to a higher one by less than `min_prominence` times the height of the highest, or, for
// one target, if its mass times the cube of its own relative rise is less than `min_mass`.
Ragged modes(const Batch& batch, double min_prominence, double min_mass, Index max_modes,
             int n_threads);

// Writes the (n, L) places of the highest of those peaks.
void highest_joint_peak(const Batch& batch, double* result, int n_threads);

// For one target and (n) coverages: records of (lower, upper), ascending.
Ragged highest_density_region(const Batch& batch, const ArrayView<1>& coverage, int n_threads);

}  // namespace mixlet
