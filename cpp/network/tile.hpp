// A tile is the few rows that go through the whole network together, while they are in cache. It is
// stored as one line of numbers per unit, with rows along the SIMD lanes.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <span>

#include "losses/domain.hpp"
#include "runtime/index.hpp"
#include "runtime/math/pack.hpp"
#include "runtime/math/random.hpp"
#include "runtime/scratch.hpp"

namespace mixlet {

inline constexpr Index tile_rows = 64;

// The distance between lines. An odd number of cache lines spreads them over all the cache's sets.
template <class T>
inline constexpr Index tile_stride = tile_rows + cache_line / static_cast<Index>(sizeof(T));

// Uniform draws for one line, cut from a fixed table: fresh ones would cost more than a layer does.
template <class T>
const T* uniform_draws(Random& random) {
  constexpr Index n_starts = 1024;
  static const auto table = [] {
    std::array<T, n_starts + tile_rows> draws;
    for (Index i = 0; i < n_starts; ++i) draws[i] = static_cast<T>(i + 0.5) / n_starts;
    Random source(0);
    for (Index i = n_starts - 1; i > 0; --i) std::swap(draws[i], draws[source.below(i + 1)]);
    std::copy_n(draws.begin(), tile_rows, draws.begin() + n_starts);
    return draws;
  }();
  return table.data() + random.bits() % n_starts;
}

// Makes a line of each column of a matrix whose row r starts at row(r). It takes whole packs of
// rows, and at least one pack of columns.
template <class T, class Row>
[[gnu::flatten]] void columns_to_lines(const Row& row, Index n_rows, Index n_columns, T* lines) {
  constexpr Index size = Pack<T>::size;
  for (Index r = 0; r < n_rows; r += size) {
    std::array<decltype(row(0)), size> starts;
    for (Index i = 0; i < size; ++i) starts[i] = row(r + i);
    for (Index next = 0; next < n_columns; next += size) {
      const Index j = std::min(next, n_columns - size);  // the last block may overlap
      transpose([&](Index i) { return starts[i] + j; }, lines + j * tile_stride<T> + r,
                tile_stride<T>);
    }
  }
}

// Writes some of a tile's lines as the columns of a matrix whose rows are `stride` apart. It writes
// whole packs both ways, so the matrix needs room for `tile_rows` rows, and one pack more.
template <class T>
[[gnu::flatten]] void lines_to_columns(const T* tile, std::span<const Index> lines, Index n_rows,
                                       T* matrix, Index stride) {
  constexpr Index size = Pack<T>::size;
  const Index n_lines = std::ssize(lines);
  // Backwards, so that whatever spills from one row into the next is overwritten.
  for (Index column = round_up(n_lines, size) - size; column >= 0; column -= size) {
    std::array<const T*, size> starts;
    for (Index i = 0; i < size; ++i) {
      starts[i] = tile + lines[std::min(column + i, n_lines - 1)] * tile_stride<T>;
    }
    for (Index row = 0; row < n_rows; row += size) {
      transpose([&](Index i) { return starts[i] + row; }, matrix + row * stride + column, stride);
    }
  }
}

template <class T>
bool all_inside(const T* lines, Index n_lines, Index n_rows, const Domain& domain) {
  using V = Pack<T>;
  constexpr double largest = std::numeric_limits<T>::max();
  const V low = std::max(domain.low, -largest), high = std::min(domain.high, largest);
  const auto holds = [&](const auto& test) {
    V passed = low <= high;
    for (Index line = 0; line < n_lines; ++line) {
      for (Index r = 0; r < n_rows; r += V::size) {
        passed = passed & test(V::load(lines + line * tile_stride<T> + r));
      }
    }
    return all(passed);
  };
  if (domain.allows_nan) return holds([&](V x) { return !((x < low) | (x > high)); });
  return holds([&](V x) { return (low <= x) & (x <= high); }) &&
         (!domain.whole_numbers || holds([](V x) { return floor(x) == x; }));
}

}  // namespace mixlet
