// Triangular matrices, a different one in each lane. They are (L, L), in row-major order.
#pragma once

#include "mixture/lanes.hpp"

namespace mixlet {

// Writes the inverse of a lower triangular matrix, and leaves the upper triangle alone.
inline void invert_lower(Index L, const Lanes* matrix, Lanes* inverse) {
  for (Index i = 0; i < L; ++i) {
    const Lanes diagonal = inverse[i * L + i] = 1.0 / matrix[i * L + i];
    for (Index j = 0; j < i; ++j) {
      Lanes sum = 0.0;
      for (Index p = j; p < i; ++p) sum -= matrix[i * L + p] * inverse[p * L + j];
      inverse[i * L + j] = sum * diagonal;
    }
  }
}

// Entry (i, j <= i) of C C', for a lower triangular C.
inline Lanes outer_square(Index L, const Lanes* C, Index i, Index j) {
  Lanes sum = 0.0;
  for (Index p = 0; p <= j; ++p) sum += C[i * L + p] * C[j * L + p];
  return sum;
}

// Makes a matrix G lower triangular, with a positive diagonal, by Givens rotations. G'G stays as it
// is, and unlike a factorisation of that, this cannot fail.
inline void rotate_to_lower(Index L, Lanes* G) {
  for (Index j = L - 1; j >= 0; --j) {
    for (Index i = 0; i < j; ++i) {
      const Lanes length = sqrt(square(G[j * L + j]) + square(G[i * L + j]));
      const Lanes cosine = select(length > 0.0, G[j * L + j] / length, 1.0);
      const Lanes sine = (length > 0.0) & (G[i * L + j] / length);
      for (Index p = 0; p < j; ++p) {
        const Lanes upper = G[i * L + p], lower = G[j * L + p];
        G[i * L + p] = cosine * upper - sine * lower;
        G[j * L + p] = sine * upper + cosine * lower;
      }
      G[i * L + j] = 0.0;
      G[j * L + j] = length;
    }
  }
  G[0] = abs(G[0]);
}

// Solves A x = b in place for a symmetric (L, L) matrix, of which it reads and overwrites the lower
// triangle. Returns the lanes in which A is positive definite; the others get rubbish.
inline Lanes solve_symmetric(Index L, Lanes* A, Lanes* b) {
  // Cholesky's factor, with the inverses of its diagonal.
  Lanes is_definite = Lanes(0.0) == 0.0;
  for (Index i = 0; i < L; ++i) {
    for (Index j = 0; j <= i; ++j) {
      Lanes sum = A[i * L + j];
      for (Index p = 0; p < j; ++p) sum -= A[i * L + p] * A[j * L + p];
      if (i == j) is_definite = is_definite & (sum > 0.0);
      A[i * L + j] = i == j ? 1.0 / sqrt(sum) : sum * A[j * L + j];
    }
    for (Index p = 0; p < i; ++p) b[i] -= A[i * L + p] * b[p];
    b[i] *= A[i * L + i];
  }
  for (Index i = L - 1; i >= 0; --i) {
    for (Index p = i + 1; p < L; ++p) b[i] -= A[p * L + i] * b[p];
    b[i] *= A[i * L + i];
  }
  return is_definite;
}

}  // namespace mixlet
