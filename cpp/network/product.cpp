#include "network/product.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/interrupt.hpp"
#include "runtime/math/pack.hpp"
#include "runtime/require.hpp"
#include "runtime/scratch.hpp"

namespace mixlet {
namespace {

// A block of C stays in registers, leaving room for one row of B and one number of A.
#ifdef EIGEN_HAS_SINGLE_INSTRUCTION_MADD
constexpr int block_rows = 6;
#else
constexpr int block_rows = 5;  // and for the products, before they are added
#endif
#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
constexpr int block_packs = 4;  // 32 registers
#else
constexpr int block_packs = 2;  // 16 registers
#endif

// Unrolled loops, and not `unroll`: with all the strips in one file, GCC leaves the arrays that
// those lambdas capture in memory, and stores every sum at every step.
#define MIXLET_UNROLLED(i, count) _Pragma("GCC unroll 8") for (int i = 0; i < count; ++i)
#define MIXLET_EACH_CELL MIXLET_UNROLLED(i, Rows) MIXLET_UNROLLED(j, Packs)

// Computes `Rows` rows of C, from column `begin` to `end`, in blocks that are `Packs` wide.
template <class T, int Rows, int Packs>
[[gnu::flatten]] void multiply_strip(const Product<T>& product, Index row, Index begin, Index end) {
  using V = Pack<T>;
  const Product<T> p = product;  // a copy that the stores below cannot alias
  for (Index column = begin; column < end; column += Packs * V::size) {
    const T* a = p.a + row * p.a_row_stride;
    const T* b = p.b + column;
    T* c = p.c + row * p.c_stride + column;

    V sums[Rows][Packs];
    if (p.start == p.from_zero) {
      MIXLET_EACH_CELL sums[i][j] = 0.0;
    } else if (p.start == p.from_biases) {
      MIXLET_EACH_CELL sums[i][j] = V::broadcast(p.biases + row + i);
    } else {
      const T* from = c;
      MIXLET_UNROLLED(i, Rows) {
        MIXLET_UNROLLED(j, Packs) sums[i][j] = V::load(from + j * V::size);
        from += p.c_stride;
      }
    }
#if defined(EIGEN_HAS_SINGLE_INSTRUCTION_MADD) || !defined(__clang__)  // or clang spills a product
#pragma GCC unroll 2
#endif
    for (Index left = p.depth; left > 0; --left, a += p.a_depth_stride, b += p.b_stride) {
      V b_row[Packs];
      MIXLET_UNROLLED(j, Packs) b_row[j] = V::load(b + j * V::size);
      MIXLET_UNROLLED(i, Rows) {
        const V factor = V::broadcast(a + i * p.a_row_stride);
        MIXLET_UNROLLED(j, Packs) sums[i][j] = multiply_add(factor, b_row[j], sums[i][j]);
      }
    }
    MIXLET_UNROLLED(i, Rows) {
      MIXLET_UNROLLED(j, Packs) sums[i][j].store(c + j * V::size);
      c += p.c_stride;
    }
  }
}

template <class T>
constexpr auto strips = []<int... i>(std::integer_sequence<int, i...>) {
  return std::array{&multiply_strip<T, i / block_packs + 1, i % block_packs + 1>...};
}(std::make_integer_sequence<int, block_rows * block_packs>{});

}  // namespace

template <class T>
void multiply(const Product<T>& p) {
  const Index n_packs = ceil_divide(p.n_columns, Pack<T>::size);
  const Index odd_packs = n_packs % block_packs;
  const Index split = (n_packs - odd_packs) * Pack<T>::size;
  for (Index row = 0; row < p.n_rows;) {
    // The last two strips share their rows: one of a row or two would leave the multipliers idle.
    const Index left = p.n_rows - row;
    const Index height =
        left <= block_rows ? left : std::min<Index>(block_rows, left / 2 + left % 2);
    const auto* by_width = &strips<T>[(height - 1) * block_packs];
    if (split > 0) by_width[block_packs - 1](p, row, 0, split);
    if (odd_packs > 0) by_width[odd_packs - 1](p, row, split, split + 1);
    row += height;
  }
}

void multiply_matrices(const MatrixView& a, const MatrixView& b, double* result) {
  require(a.is_double && b.is_double && a.n_columns == b.n_rows, "the matrices do not fit");
  constexpr Index slab = 64;  // rows of B at a time
  const Index width = round_up(b.n_columns, Pack<double>::size);
  const Scratch<double> rows(slab * width), sums(a.n_rows * width);
  std::fill_n(rows.data(), slab * width, 0.0);
  std::fill_n(sums.data(), a.n_rows * width, 0.0);
  for (Index first = 0; first < b.n_rows; first += slab) {
    check_interrupt();
    const Index depth = std::min(slab, b.n_rows - first);
    for (Index k = 0; k < depth; ++k) {
      const double* from = static_cast<const double*>(b.data) + (first + k) * b.row_stride;
      for (Index j = 0; j < b.n_columns; ++j) rows[k * width + j] = from[j * b.column_stride];
    }
    multiply<double>({.a = static_cast<const double*>(a.data) + first * a.column_stride,
                      .a_row_stride = a.row_stride,
                      .a_depth_stride = a.column_stride,
                      .b = rows.data(),
                      .b_stride = width,
                      .c = sums.data(),
                      .c_stride = width,
                      .n_rows = a.n_rows,
                      .depth = depth,
                      .n_columns = b.n_columns,
                      .start = Product<double>::from_c});
  }
  for (Index i = 0; i < a.n_rows; ++i)
    std::copy_n(&sums[i * width], b.n_columns, result + i * b.n_columns);
}

template void multiply(const Product<float>&);
template void multiply(const Product<double>&);

}  // namespace mixlet
