#include "network/rows.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "network/tile.hpp"
#include "runtime/math/pack.hpp"
#include "runtime/math/random.hpp"
#include "runtime/require.hpp"

namespace mixlet {
namespace {

// Where in the matrix each row of a tile starts.
struct RowOffsets {
  Index count;
  std::array<Index, tile_rows> offsets;
};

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

template <class T>
void read_features(const RowSource& source, const RowOffsets& rows, std::optional<Random> random,
                   T* tile) {
  std::array<double, tile_rows> column;
  Index loaded = -1;
  for (const Feature& feature : source.features) {
    if (feature.column != loaded) {
      loaded = feature.column;
      read_column(source.matrix, loaded, rows, column.data());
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
    require(0 <= feature.column && feature.column < matrix.n_columns,
            "a feature's column is out of range");
  }
}

template <class T>
void RowSource::read(const Selection& selection, Index first, Index count, const Domain* domain,
                     T* tile) const {
  RowOffsets rows;
  rows.count = count;
  for (Index r = 0; r < count; ++r) {
    const Index position = selection.order ? selection.order[first + r] : first + r;
    rows.offsets[r] = (indices ? (*indices)[position] : position) * matrix.row_stride;
  }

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
}

template void RowSource::read(const Selection&, Index, Index, const Domain*, float*) const;
template void RowSource::read(const Selection&, Index, Index, const Domain*, double*) const;

}  // namespace mixlet
