// The small matrices of correlated normal components. Each has a lower triangular factor F, for
// which F'F is its precision. Results are in row-major order.
#pragma once

#include <span>

#include "mixture/batch.hpp"

namespace mixlet {

// From (n, K, L) conditional scales and (n, K, L (L - 1) / 2) couplings, as a network gives them.
// Writes (n, K, L, L).
void factors_from_couplings(const ArrayView<3>& scales, const ArrayView<3>& couplings,
                            double* result, int n_threads);

// Writes the (n, K, L) standard deviations of each target on its own.
void marginal_scales(const ArrayView<4>& factors, double* result, int n_threads);

// Writes the (n, K, L, L) factors for the targets in another order. Their leading blocks are those
// of the first targets' marginal, and their trailing blocks those of the others' conditional.
void reorder_factors(const ArrayView<4>& factors, std::span<const Index> order, double* result,
                     int n_threads);

// Given the first m targets' (n, K, m) offsets from their means, writes the (n, K, L - m) offsets
// that are expected of the others.
void conditional_offsets(const ArrayView<4>& factors, const ArrayView<3>& given, double* result,
                         int n_threads);

}  // namespace mixlet
