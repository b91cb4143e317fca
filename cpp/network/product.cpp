#include "network/product.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/math/pack.hpp"

namespace mixlet {
namespace {

// A block of C stays in registers, leaving room for one row of B and one number of A.
constexpr int block_rows = 6;
#if defined(EIGEN_VECTORIZE_AVX512) || defined(__aarch64__)
constexpr int block_packs = 4;  // 32 registers
#else
constexpr int block_packs = 2;  // 16 registers
#endif

// Computes `Rows` rows of C, from column `begin` to `end`, in blocks that are `Packs` wide.
template <class T, int Rows, int Packs>
[[gnu::flatten]] void multiply_strip(const Product<T>& product, Index row, Index begin, Index end) {
  using V = Pack<T>;
  const Product<T> p = product;  // a copy that the stores below cannot alias
  for (Index column = begin; column < end; column += Packs * V::size) {
    const T* a = p.a + row * p.a_row_stride;
    const T* b = p.b + column;
    const auto cell = [&](int i, int j) {
      return p.c + (row + i) * p.c_stride + column + j * V::size;
    };
    const auto for_each_cell = [](const auto& f) {
      unroll<Rows>([&](int i) { unroll<Packs>([&](int j) { f(i, j); }); });
    };

    V sums[Rows][Packs];
    if (p.start == p.from_zero) {
      for_each_cell([&](int i, int j) { sums[i][j] = 0.0; });
    } else if (p.start == p.from_biases) {
      for_each_cell([&](int i, int j) { sums[i][j] = V::broadcast(p.biases + row + i); });
    } else {
      for_each_cell([&](int i, int j) { sums[i][j] = V::load(cell(i, j)); });
    }
#pragma GCC unroll 2
    for (Index k = 0; k < p.depth; ++k, a += p.a_depth_stride, b += p.b_stride) {
      prefetch(a, 16 * p.a_depth_stride + Rows - 1);  // a wide, transposed A changes page each step
      V b_row[Packs];
      unroll<Packs>([&](int j) { b_row[j] = V::load(b + j * V::size); });
      unroll<Rows>([&](int i) {
        const V factor = V::broadcast(a + i * p.a_row_stride);
        unroll<Packs>([&](int j) { sums[i][j] = multiply_add(factor, b_row[j], sums[i][j]); });
      });
    }
    for_each_cell([&](int i, int j) { sums[i][j].store(cell(i, j)); });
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

template void multiply(const Product<float>&);
template void multiply(const Product<double>&);

}  // namespace mixlet
