// The matrix product behind the forward pass, the backward pass and the weight gradient.
//
// Its operands are small and already in cache, so it skips the packing that a general product does.
#pragma once

#include "network/rows.hpp"
#include "runtime/index.hpp"

namespace mixlet {

// C[i][:] = start + sum over k of A(i, k) B[k][:]
template <class T>
struct Product {
  enum Start { from_zero, from_biases, from_c };

  const T* a;  // read one number at a time, so it may be transposed for free
  Index a_row_stride, a_depth_stride;
  const T* b;
  Index b_stride;
  T* c;
  Index c_stride;
  Index n_rows, depth;
  Index n_columns;  // B and C must be padded from this to a whole pack
  Start start;
  const T* biases = nullptr;  // one for each row
};

template <class T>
void multiply(const Product<T>& product);

// The product of any (n, depth) and (depth, m) matrices, in row-major order. Unlike that of BLAS,
// its bits do not depend on a thread count.
void multiply_matrices(const MatrixView& a, const MatrixView& b, double* result);

}  // namespace mixlet
