// Shares a pass over rows among threads. The cut depends on the problem's size alone, and partial
// sums are added in a fixed order, so the result has the same bits for any number of threads.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/function_ref.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/math/pack.hpp"
#include "runtime/scratch.hpp"
#include "runtime/team.hpp"

namespace mixlet {

// The consecutive tiles that one thread takes at a time.
struct Chunk {
  Index begin, end;  // rows
  Index tile_rows;

  // Calls f(first row, number of rows) for each tile.
  template <class F>
  void for_each_tile(const F& f) const {
    for (Index first = begin; first < end; first += tile_rows) {
      check_interrupt();
      f(first, std::min(tile_rows, end - first));
    }
  }
};

class Chunks {
 public:
  // `work_per_row` is roughly in multiply-adds; `bytes_per_sum` is the size of a partial sum. With
  // `may_halve`, a few tiles are cut in halves, which share out more evenly but cost a tenth more.
  Chunks(Index n_rows, Index tile_rows, Index work_per_row, Index bytes_per_sum = 0,
         bool may_halve = false)
      : n_rows_(n_rows),
        tile_rows_(tile_rows),
        unit_(may_halve && tile_rows <= n_rows && n_rows < 8 * tile_rows ? tile_rows / 2
                                                                         : tile_rows) {
    constexpr Index least_work = 40'000;  // repays the hand-over to another thread
    constexpr Index memory_budget = Index{32} << 20;
    const Index n_tiles = ceil_divide(n_rows, tile_rows), n_units = ceil_divide(n_rows, unit_);
    // More chunks balance the load better but leave more to add up; the root is the compromise.
    const auto balanced = static_cast<Index>(2 * std::sqrt(n_tiles));
    const Index affordable = std::max<Index>(2, memory_budget / (bytes_per_sum + 1));
    const Index most =
        std::min({n_units, balanced, affordable, n_rows * work_per_row / least_work});
    count_ = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::max<Index>(most, 1))));
  }

  Index count() const { return count_; }

  Chunk operator[](Index i) const {
    const Index n_units = ceil_divide(n_rows_, unit_);
    const auto boundary = [&](Index j) { return std::min(n_rows_, j * n_units / count_ * unit_); };
    return {boundary(i), boundary(i + 1), tile_rows_};
  }

 private:
  Index n_rows_, tile_rows_, unit_, count_;
};

inline void for_each_chunk(const Chunks& chunks, int n_threads, FunctionRef<void(Chunk)> visit) {
  parallel_for(chunks.count(), n_threads, [&](Index i) { visit(chunks[i]); });
}

// Sums a number and a vector over all rows. `share_of(chunk, vector)` writes a chunk's share of
// the vector, and returns its share of the number. `width` is a whole number of packs.
template <class T>
double sum_over_chunks(const Chunks& chunks, int n_threads, Index width, T* total,
                       FunctionRef<double(Chunk, T*)> share_of) {
  const Index stride = round_up(width, cache_line);
  const Scratch<double> numbers(chunks.count());
  const Scratch<T> others((chunks.count() - 1) * stride);
  const auto vector = [&](Index i) { return i == 0 ? total : others.data() + (i - 1) * stride; };
  parallel_for(chunks.count(), n_threads,
               [&](Index i) { numbers[i] = share_of(chunks[i], vector(i)); });

  constexpr Index slice = 4096;
  parallel_for(chunks.count() > 1 ? ceil_divide(width, slice) : 0, n_threads, [&](Index s) {
    const Index end = std::min(width, (s + 1) * slice);
    for (Index i = 1; i < chunks.count(); ++i) {
      const T* part = vector(i);
      for (Index j = s * slice; j < end; j += Pack<T>::size) {
        (Pack<T>::load(total + j) + Pack<T>::load(part + j)).store(total + j);
      }
    }
  });
  double sum = 0;
  for (Index i = 0; i < chunks.count(); ++i) sum += numbers[i];
  return sum;
}

}  // namespace mixlet
