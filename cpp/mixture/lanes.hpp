// Queries work on several points at once, one in each SIMD lane. The lanes may belong to different
// rows, or all to the same one.
#pragma once

#include <algorithm>
#include <array>

#include "mixture/batch.hpp"
#include "runtime/chunks.hpp"
#include "runtime/math/exponential.hpp"

namespace mixlet {

using Lanes = Pack<double, (Pack<double>::size >= 8 ? 1 : 2)>;
inline constexpr Index n_lanes = Lanes::size;

using LaneIndices = std::array<Index, n_lanes>;
using LaneValues = std::array<double, n_lanes>;

inline LaneIndices same_index(Index index) {
  LaneIndices indices;
  indices.fill(index);
  return indices;
}

// first, first + 1, ...; spare lanes repeat the last, so that they hold harmless numbers.
inline LaneIndices consecutive(Index first, Index count) {
  LaneIndices indices;
  for (Index i = 0; i < n_lanes; ++i) indices[i] = first + std::min(i, count - 1);
  return indices;
}

template <class F>
MIXLET_INLINE Lanes by_lane(const F& value_of_lane) {
  LaneValues values;
  for (Index i = 0; i < n_lanes; ++i) values[i] = value_of_lane(i);
  return Lanes::load(values.data());
}

MIXLET_INLINE LaneValues values_of(const Lanes& lanes) {
  LaneValues values;
  lanes.store(values.data());
  return values;
}

MIXLET_INLINE double first_of(const Lanes& lanes) { return values_of(lanes)[0]; }

// Reads array(row, k, rest...) for every component k, with the given rows in the lanes.
template <int Rank, class... Rest>
void read_components(const ArrayView<Rank>& array, const LaneIndices& rows, Lanes* lanes,
                     Rest... rest) {
  constexpr Index size = Pack<double>::size;
  const Index K = array.shape[1];
  if (rows.front() == rows.back()) {  // rows are ascending, so all are the same
    for (Index k = 0; k < K; ++k) lanes[k] = array(rows[0], k, rest...);
  } else if (array.strides[1] != 1 || K < size) {
    for (Index k = 0; k < K; ++k)
      lanes[k] = by_lane([&](Index i) { return array(rows[i], k, rest...); });
  } else {
    for (Index next = 0; next < K; next += size) {
      const Index k = std::min(next, K - size);  // the last block may overlap
      for (Index lane = 0; lane < n_lanes; lane += size) {
        const auto from = [&](Index i) { return &array(rows[lane + i], k, rest...); };
        transpose(from, reinterpret_cast<double*>(lanes + k) + lane, n_lanes);
      }
    }
  }
}

// Replaces n logarithms by their shares of the sum, and returns the logarithm of the sum.
inline Lanes normalise_logs(Lanes* logs, Index n) {
  Lanes largest = std::numeric_limits<double>::lowest(), sum = 0.0;
  for (Index k = 0; k < n; ++k) largest = max(largest, logs[k]);
  for (Index k = 0; k < n; ++k) sum += logs[k] = exp(logs[k] - largest);
  const Lanes inverse = 1.0 / sum;
  for (Index k = 0; k < n; ++k) logs[k] *= inverse;
  return largest + log(sum);
}

// Some cells of an (n, m) table of rows and points.
struct Cells {
  LaneIndices rows, points;
  Index count;

  template <int Rank, class... Rest>
  Lanes read(const ArrayView<Rank>& table, Rest... rest) const {
    return by_lane([&](Index i) { return table(rows[i], points[i], rest...); });
  }
  void write(const Lanes& lanes, double* table, Index row_stride, Index point_stride) const {
    const LaneValues values = values_of(lanes);
    for (Index i = 0; i < count; ++i)
      table[rows[i] * row_stride + points[i] * point_stride] = values[i];
  }
};

// Covers a chunk of rows with m points each: calls load(rows) whenever the rows change, and
// visit(cells).
template <class Load, class Visit>
void for_each_cell(const Chunk& chunk, Index m, const Load& load, const Visit& visit) {
  Index n_visits = 0;
  const auto visit_and_poll = [&](const Cells& cells) {
    if (++n_visits % 16 == 0) check_interrupt();
    visit(cells);
  };
  for (Index first = chunk.begin; first < chunk.end; first += n_lanes) {
    const Index count = std::min(n_lanes, chunk.end - first);
    if (count == n_lanes || m < n_lanes) {
      const LaneIndices rows = consecutive(first, count);
      load(rows);
      for (Index j = 0; j < m; ++j) visit_and_poll({rows, same_index(j), count});
      continue;
    }
    for (Index row = first; row < chunk.end; ++row) {  // too few rows to fill the lanes
      load(same_index(row));
      for (Index j = 0; j < m; j += n_lanes) {
        const Index n_points = std::min(n_lanes, m - j);
        visit_and_poll({same_index(row), consecutive(j, n_points), n_points});
      }
    }
  }
}

// `effort` is about how often a row's components are evaluated.
inline Chunks chunks_of(const Batch& batch, Index effort, Index bytes_per_sum = 0) {
  return {batch.n_rows(), n_lanes, 60 * effort * batch.n_components() * batch.n_targets(),
          bytes_per_sum};
}

}  // namespace mixlet
