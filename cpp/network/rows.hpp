// The one way that data reaches a tile. Subsets, shuffling, scaling, binning and input noise happen
// as a tile is read, so the caller's array is never copied.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "losses/domain.hpp"
#include "runtime/index.hpp"

namespace mixlet {

// A borrowed matrix of float or double. Strides count elements.
struct MatrixView {
  const void* data = nullptr;
  bool is_double = true;
  Index n_rows = 0, n_columns = 0;
  Index row_stride = 0, column_stride = 0;
};

// One network input, made from one column: clip((x - center) * factor, low, high), or `missing`
// where x is NaN. With the right numbers that is a scaled value, one piece of a piecewise-linear
// code, or a flag for missingness.
struct Feature {
  std::int64_t column;  // -1 is the first curve, -2 the second, and so on
  double center, factor, low, high, missing;
  bool is_match;  // if so, it is instead `high` where x equals `center`, and `low` elsewhere
  double noise;   // the standard deviation of what is added in mini-batches
};

// A column that is derived from another, x, as it is read. Each part is optional. In order: the
// number of whole steps in x; the remainder of that after whole periods; and a piecewise-linear
// function, which is constant beyond its knots. NaN stays NaN.
struct Curve {
  std::int64_t column;
  double step, period;                // or 0
  std::vector<double> knots, values;  // none, or at least two
};

// In mini-batches, each row has some columns hidden, at `rate` times the square of a uniform draw.
struct Hiding {
  std::vector<Index> columns;  // behind each input; negative for one that is never hidden
  std::vector<double> values;  // what each input then is
  double rate;
};

// Which rows a pass covers, and in what order: `order` if given, or else the first `count`.
struct Selection {
  Index count = 0;
  const Index* order = nullptr;
  std::optional<std::uint64_t> noise_seed = std::nullopt;  // noise is added only when this is set
  bool may_halve_tiles = true;
  double dropout = 0;  // the share of hidden units that each row goes without
};

// An array of the caller's, and the recipe for reading it.
struct RowSource {
  std::string name;  // the argument's, for error messages
  MatrixView matrix;
  std::optional<std::span<const Index>> indices;  // the rows of `matrix` in use, if not all
  std::span<const Feature> features;              // empty: the columns as they are
  std::span<const Curve> curves = {};
  const Hiding* hiding = nullptr;

  Index size() const { return indices ? std::ssize(*indices) : matrix.n_rows; }
  Index width() const { return features.empty() ? matrix.n_columns : std::ssize(features); }

  // Throws unless the indices and features fit the matrix.
  void check_bounds() const;

  // The row at this position, if it and those after it can be used as they lie; otherwise null.
  template <class T>
  const T* in_place(const Selection& selection, Index position) const {
    const bool is_plain = matrix.column_stride == 1 &&
                          matrix.is_double == std::is_same_v<T, double> && !indices &&
                          !selection.order && features.empty() && !hiding;
    return is_plain ? static_cast<const T*>(matrix.data) + position * matrix.row_stride : nullptr;
  }

  // Fills width() lines with `count` rows, from position `first` of the selection, and pads them
  // with zeros. Throws, naming the first such row, if a value is outside a given domain.
  template <class T>
  void read(const Selection& selection, Index first, Index count, const Domain* domain,
            T* tile) const;

  // The reverse: given the derivatives of something by those lines, adds those by the matrix's
  // columns to theirs. Where an input has a corner, it counts with the mean of its two slopes.
  void pull_back(Index first, Index count, const double* tile, double* columns) const;
};

// Writes what a network would get from the source: (size, width), in row-major order.
template <class T>
void read_all(const RowSource& source, T* result, int n_threads);

// Inputs with their targets.
struct Dataset {
  RowSource inputs;
  RowSource targets;
  std::optional<RowSource> sample_weights;
};

}  // namespace mixlet
