#include "network/rows.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "network/tile.hpp"
#include "runtime/chunks.hpp"
#include "runtime/math/pack.hpp"
#include "runtime/math/random.hpp"
#include "runtime/require.hpp"

namespace mixlet {
namespace {

// Where in the matrix each row of a tile starts.
struct RowOffsets {
  Index count;
  std::array<Index, tile_rows> offsets;
  bool is_shuffled = false;
};

RowOffsets locate(const RowSource& source, const Selection& selection, Index first, Index count) {
  RowOffsets rows;
  rows.count = count;
  rows.is_shuffled = selection.order != nullptr;
  for (Index r = 0; r < count; ++r) {
    const Index position = selection.order ? selection.order[first + r] : first + r;
    rows.offsets[r] =
        (source.indices ? (*source.indices)[position] : position) * source.matrix.row_stride;
  }
  return rows;
}

// Calls f with a pointer to the matrix's own type of number.
template <class F>
void with_data(const MatrixView& matrix, const F& f) {
  matrix.is_double ? f(static_cast<const double*>(matrix.data))
                   : f(static_cast<const float*>(matrix.data));
}

template <class T>
void read_column(const MatrixView& matrix, Index column, const RowOffsets& rows, T* line) {
  with_data(matrix, [&](auto* data) {
    data += column * matrix.column_stride;
    for (Index r = 0; r < rows.count; ++r) line[r] = static_cast<T>(data[rows.offsets[r]]);
  });
}

template <class T>
void read_columns(const MatrixView& matrix, const RowOffsets& rows, T* tile) {
  constexpr Index size = Pack<T>::size;
  if (matrix.column_stride == 1 && matrix.n_columns >= size && rows.count % size == 0) {
    return with_data(matrix, [&](auto* data) {
#ifdef __GNUC__
      // Shuffled rows are far apart, and the transposes would wait for each in turn.
      constexpr Index step = cache_line / sizeof(*data);
      for (Index r = 0; rows.is_shuffled && r < rows.count; ++r) {
        for (Index j = 0; j < matrix.n_columns; j += step)
          __builtin_prefetch(data + rows.offsets[r] + j);
      }
#endif
      columns_to_lines([&](Index r) { return data + rows.offsets[r]; }, rows.count,
                       matrix.n_columns, tile);
    });
  }
  for (Index j = 0; j < matrix.n_columns; ++j) {
    read_column(matrix, j, rows, tile + j * tile_stride<T>);
  }
}

// A tile's worth of standard normal draws, cut from a fixed table: fresh ones would cost more than
// a small network does.
const float* normal_draws(Random& random) {
  constexpr Index n_starts = 4096;
  static const auto table = [] {
    std::array<float, n_starts + tile_rows> draws;
    Random source(0);
    for (Index i = 0; i < std::ssize(draws); i += 2) {
      draws[i] = static_cast<float>(source.normal());
      draws[i + 1] = -draws[i];
    }
    for (Index i = std::ssize(draws) - 1; i > 0; --i)
      std::swap(draws[i], draws[source.below(i + 1)]);
    return draws;
  }();
  return table.data() + random.below(n_starts);
}

template <class T>
void apply(const Feature feature, const double* column, Index count, T* line) {
  const auto fill = [&](const auto& formula) {
    for (Index r = 0; r < count; ++r) {
      const double x = column[r];
      line[r] = static_cast<T>(x == x ? formula(x) : feature.missing);
    }
  };
  if (feature.is_match)
    return fill([&](double x) { return x == feature.center ? feature.high : feature.low; });
  fill([&](double x) {
    return std::min(feature.high, std::max(feature.low, (x - feature.center) * feature.factor));
  });
}

void apply(const Curve& curve, Index count, double* x, double* slopes = nullptr) {
  if (slopes) std::fill_n(slopes, count, curve.step > 0 ? 0 : 1);
  if (curve.step > 0) {
    for (Index r = 0; r < count; ++r) x[r] = std::floor(x[r] / curve.step);
  }
  if (curve.period > 0) {
    for (Index r = 0; r < count; ++r) x[r] -= curve.period * std::floor(x[r] / curve.period);
  }
  if (curve.knots.empty()) return;
  // Bisection with no branches, and with all the rows in step.
  const double *const knots = curve.knots.data(), *const values = curve.values.data();
  std::array<Index, tile_rows> pieces;
  std::fill_n(pieces.begin(), count, 0);
  for (Index n_left = std::ssize(curve.knots) - 1; n_left > 1; n_left -= n_left / 2) {
    const Index half = n_left / 2;
    for (Index r = 0; r < count; ++r) pieces[r] += half * (knots[pieces[r] + half] <= x[r]);
  }
  for (Index r = 0; slopes && r < count; ++r) {
    const auto slope = [&](Index i) {
      if (i < 0 || !(knots[i] <= x[r] && x[r] <= knots[i + 1])) return 0.0;
      const double share = knots[i] < x[r] && x[r] < knots[i + 1] ? 1 : 0.5;
      return share * (values[i + 1] - values[i]) / (knots[i + 1] - knots[i]);
    };
    slopes[r] *= slope(pieces[r]) + slope(pieces[r] - 1);
  }
  for (Index r = 0; r < count; ++r) {
    const Index i = pieces[r];
    const double t = std::min(std::max((x[r] - knots[i]) / (knots[i + 1] - knots[i]), 0.0), 1.0);
    x[r] = values[i] + t * (values[i + 1] - values[i]);
  }
}

template <class T>
void read_features(const RowSource& source, const RowOffsets& rows, std::optional<Random> random,
                   T* tile) {
  std::array<double, tile_rows> column;
  std::optional<Index> loaded;
  for (const Feature& feature : source.features) {
    if (feature.column != loaded) {
      loaded = feature.column;
      const Curve* curve = feature.column < 0 ? &source.curves[-1 - feature.column] : nullptr;
      read_column(source.matrix, curve ? curve->column : feature.column, rows, column.data());
      if (curve) apply(*curve, rows.count, column.data());
    }
    apply(feature, column.data(), rows.count, tile);
    if (random && feature.noise > 0) {
      const float* draws = normal_draws(*random);
      const auto spread = static_cast<T>(feature.noise);
      for (Index r = 0; r < rows.count; ++r) tile[r] += spread * draws[r];
    }
    tile += tile_stride<T>;
  }
}

template <class T>
void hide(const Hiding& hiding, std::uint64_t seed, Index n_rows, T* tile) {
  using V = Pack<T>;
  Random of_rows(seed);
  const T* const roots = uniform_draws<T>(of_rows);
  for (Index j = 0; j < std::ssize(hiding.columns); ++j, tile += tile_stride<T>) {
    if (hiding.columns[j] < 0) continue;
    Random of_column(seed, 1 + hiding.columns[j]);  // the same for all its inputs
    const T* const draws = uniform_draws<T>(of_column);
    for (Index r = 0; r < n_rows; r += V::size) {
      const V is_hidden = V::load(draws + r) < hiding.rate * square(V::load(roots + r));
      select(is_hidden, V(hiding.values[j]), V::load(tile + r)).store(tile + r);
    }
  }
}

// Tiles are checked in any order, so the first offender has to be searched for.
template <class T>
[[noreturn]] void reject(const RowSource& source, const Domain& domain) {
  const MatrixView& matrix = source.matrix;
  for (Index i = 0; i < source.size(); ++i) {
    const Index row = source.indices ? (*source.indices)[i] : i;
    for (Index column = 0; column < matrix.n_columns; ++column) {
      double value;
      read_column(matrix, column, {1, {row * matrix.row_stride}}, &value);
      const std::array<T, Pack<T>::size> line{static_cast<T>(value)};
      if (all_inside(line.data(), 1, 1, domain)) continue;
      std::array<char, 32> digits;
      std::string message = source.name + " has ";
      message.append(digits.data(), std::to_chars(digits.data(), digits.data() + 32, value).ptr);
      message += " in row " + std::to_string(row);
      if (matrix.n_columns > 1) message += ", column " + std::to_string(column);
      const bool overflows = std::isfinite(value) && std::isinf(static_cast<T>(value));
      throw std::invalid_argument(message + (overflows ? ", which is too large for float32"
                                                       : "; expected " + domain.description));
    }
  }
  throw std::invalid_argument(source.name + " was changed while it was being read");
}

}  // namespace

void RowSource::check_bounds() const {
  if (indices) {
    const auto exists = [&](Index row) { return 0 <= row && row < matrix.n_rows; };
    require(std::ranges::all_of(*indices, exists), "a row index is out of range");
  }
  for (const Feature& feature : features) {
    require(-std::ssize(curves) <= feature.column && feature.column < matrix.n_columns,
            "a feature's column is out of range");
  }
  require(!hiding || (features.empty() && std::ssize(hiding->columns) == width() &&
                      std::ssize(hiding->values) == width()),
          "what is hidden does not fit the columns");
  for (const Curve& curve : curves) {
    require(0 <= curve.column && curve.column < matrix.n_columns && curve.knots.size() != 1 &&
                curve.knots.size() == curve.values.size(),
            "a curve does not fit the columns");
  }
}

template <class T>
void RowSource::read(const Selection& selection, Index first, Index count, const Domain* domain,
                     T* tile) const {
  const RowOffsets rows = locate(*this, selection, first, count);
  if (count < tile_rows) {
    for (Index j = 0; j < width(); ++j) {
      for (Index r = count / Pack<T>::size * Pack<T>::size; r < tile_rows; r += Pack<T>::size) {
        Pack<T>(0.0).store(tile + j * tile_stride<T> + r);
      }
    }
  }

  if (!features.empty()) {  // they clip, and fill gaps, so every value is acceptable
    std::optional<Random> random;
    if (selection.noise_seed) random.emplace(*selection.noise_seed, first);
    return read_features(*this, rows, random, tile);
  }

  read_columns(matrix, rows, tile);
  if (domain && !all_inside(tile, matrix.n_columns, count, *domain)) reject<T>(*this, *domain);
  if (hiding && selection.noise_seed) hide(*hiding, *selection.noise_seed + first, count, tile);
}

void RowSource::pull_back(Index first, Index count, const double* tile, double* columns) const {
  constexpr Index stride = tile_stride<double>;
  const RowOffsets rows = locate(*this, {size()}, first, count);
  std::array<double, tile_rows> x, slopes;
  std::optional<Index> loaded;
  for (const Feature& feature : features) {
    const double* const deltas = std::exchange(tile, tile + stride);
    const Curve* curve = feature.column < 0 ? &curves[-1 - feature.column] : nullptr;
    if (feature.is_match || (curve && curve->step > 0)) continue;
    const Index column = curve ? curve->column : feature.column;
    if (std::exchange(loaded, feature.column) != feature.column) {
      read_column(matrix, column, rows, x.data());
      curve ? apply(*curve, count, x.data(), slopes.data()) : slopes.fill(1);
    }
    double* const sums = columns + column * stride;
    for (Index r = 0; r < count; ++r) {
      const double z = (x[r] - feature.center) * feature.factor;
      const int n_sides =
          (feature.low < z && z <= feature.high) + (feature.low <= z && z < feature.high);
      sums[r] += 0.5 * n_sides * feature.factor * slopes[r] * deltas[r];
    }
  }
}

template <class T>
void read_all(const RowSource& source, T* result, int n_threads) {
  const Index width = source.width();
  std::vector<Index> lines(width);
  std::iota(lines.begin(), lines.end(), Index{0});
  for_each_chunk({source.size(), tile_rows, 20 * width}, n_threads, [&](Chunk chunk) {
    const Scratch<T> tile(width * tile_stride<T>), block(tile_rows * width + Pack<T>::size);
    chunk.for_each_tile([&](Index first, Index count) {
      source.read({source.size()}, first, count, nullptr, tile.data());
      lines_to_columns(tile.data(), lines, count, block.data(), width);
      std::copy_n(block.data(), count * width, result + first * width);
    });
  });
}

template void read_all(const RowSource&, float*, int);
template void read_all(const RowSource&, double*, int);
template void RowSource::read(const Selection&, Index, Index, const Domain*, float*) const;
template void RowSource::read(const Selection&, Index, Index, const Domain*, double*) const;

}  // namespace mixlet
