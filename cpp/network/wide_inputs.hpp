// A short cut through a first layer that has many more inputs than units. Turning those inputs into
// lines would cost a good part of the layer's products, so they stay where they lie, with the units
// along the lanes instead. The sums are formed in the same order, and have the same bits.
#pragma once

#include "network/plan.hpp"
#include "runtime/scratch.hpp"

namespace mixlet {

template <class T>
class WideInputs {
 public:
  static bool suit(const Plan& plan);

  WideInputs(const Layer& layer, const T* weights);

  // Writes the layer's lines of a whole tile. Fails if `rows` is null, or if a sum is not finite,
  // which any bad input makes it.
  bool propagate(const T* rows, Index row_stride, T* tile);

  // Copies some of the columns of those rows.
  void copy_columns(Index first, Index n_columns, T* matrix, Index stride) const;

 private:
  void transpose_weights();

  const Layer& layer_;
  const T* weights_;
  Index width_;                  // the units, and padding
  Scratch<T> by_source_, sums_;  // (sources, width), and (rows, width)
  const T* rows_ = nullptr;      // null until the first tile
  Index row_stride_ = 0;
};

}  // namespace mixlet
