// The linear algebra of Laplace's approximation (PRML 5.7).
#pragma once

#include <span>

namespace mixlet {

// Takes a positive semi-definite (n, n) matrix H and n positive penalties, and replaces H by the
// lower triangular R for which R'R is the inverse of H + diag(penalties).
//
// It cannot fail, and unlike LAPACK gives the same bits however many threads that has.
void posterior_root(std::span<double> matrix, std::span<const double> penalties);

}  // namespace mixlet
