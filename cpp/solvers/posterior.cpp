#include "solvers/posterior.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/index.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/math/vector.hpp"
#include "runtime/require.hpp"

namespace mixlet {

// R is the inverse of Cholesky's factor, and grows by one row at a time.
void posterior_root(std::span<double> matrix, std::span<const double> penalties) {
  const Index n = std::ssize(penalties);
  require(std::ssize(matrix) == n * n, "the matrix and the penalties do not agree");
  const auto row = [&](Index i) { return as_vector(matrix.subspan(i * n, n)); };
  Vector<double> next(n);
  for (Index i = 0; i < n; ++i) {
    check_interrupt();
    // The extra 1e-12 outweighs the rounding in H, which could otherwise make it indefinite.
    double pivot = row(i)[i] * (1 + 1e-12) + penalties[i];
    next.setZero();
    for (Index j = 0; j < i; ++j) {
      const double factor = row(j).head(j + 1).dot(row(i).head(j + 1));
      pivot -= factor * factor;
      next.head(j + 1) -= factor * row(j).head(j + 1);
    }
    next[i] = 1;
    row(i) = next / std::sqrt(std::max(pivot, penalties[i]));
  }
}

}  // namespace mixlet
