#include "mixture/factors.hpp"

#include "mixture/triangular.hpp"

namespace mixlet {
namespace {

// Calls compute(cells, results, spare) for every component: the cells' points are components.
// It leaves `width` results, and may use 2 L^2 spare values.
template <int Rank, class Compute>
void for_each_component(const ArrayView<Rank>& table, Index width, double* result, int n_threads,
                        const Compute& compute) {
  const Index n = table.shape[0], K = table.shape[1], L = table.shape[2];
  for_each_chunk({n, n_lanes, 20 * K * L * L}, n_threads, [&](Chunk chunk) {
    const Scratch<Lanes> results(width), spare(2 * L * L);
    const auto visit = [&](const Cells& cells) {
      compute(cells, results.data(), spare.data());
      for (Index i = 0; i < width; ++i) cells.write(results[i], result + i, K * width, width);
    };
    for_each_cell(chunk, K, [](const LaneIndices&) {}, visit);
  });
}

}  // namespace

void factors_from_couplings(const ArrayView<3>& scales, const ArrayView<3>& couplings,
                            double* result, int n_threads) {
  const Index L = scales.shape[2];
  for_each_component(scales, L * L, result, n_threads, [&](const Cells& cells, Lanes* F, Lanes*) {
    for (Index i = 0, next = 0; i < L; ++i) {
      const Lanes inverse = F[i * L + i] = 1.0 / cells.read(scales, i);
      for (Index j = 0; j < i; ++j) {
        F[i * L + j] = inverse * cells.read(couplings, next++);
        F[j * L + i] = 0.0;
      }
    }
  });
}

void marginal_scales(const ArrayView<4>& factors, double* result, int n_threads) {
  const Index L = factors.shape[2];
  for_each_component(factors, L, result, n_threads,
                     [&](const Cells& cells, Lanes* scales, Lanes* F) {
                       Lanes* const root = F + L * L;
                       for (Index i = 0; i < L; ++i) {
                         for (Index j = 0; j <= i; ++j) F[i * L + j] = cells.read(factors, i, j);
                       }
                       invert_lower(L, F, root);
                       for (Index i = 0; i < L; ++i) scales[i] = sqrt(outer_square(L, root, i, i));
                     });
}

void reorder_factors(const ArrayView<4>& factors, std::span<const Index> order, double* result,
                     int n_threads) {
  const Index L = factors.shape[2];
  for_each_component(factors, L * L, result, n_threads, [&](const Cells& cells, Lanes* F, Lanes*) {
    for (Index i = 0; i < L; ++i) {
      for (Index j = 0; j < L; ++j)
        F[i * L + j] = order[j] > i ? 0.0 : cells.read(factors, i, order[j]);
    }
    rotate_to_lower(L, F);
  });
}

void conditional_offsets(const ArrayView<4>& factors, const ArrayView<3>& given, double* result,
                         int n_threads) {
  const Index L = factors.shape[2], m = given.shape[2];
  for_each_component(
      factors, L - m, result, n_threads, [&](const Cells& cells, Lanes* offsets, Lanes*) {
        // Forward substitution, for standardised residuals of zero.
        for (Index i = m; i < L; ++i) {
          Lanes sum = 0.0;
          for (Index j = 0; j < i; ++j) {
            sum -= cells.read(factors, i, j) * (j < m ? cells.read(given, j) : offsets[j - m]);
          }
          offsets[i - m] = sum / cells.read(factors, i, i);
        }
      });
}

}  // namespace mixlet
