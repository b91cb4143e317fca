// The three products of a thin layer, link by link. This is how a block-diagonal layer, such as the
// periodic units of each input, runs without multiplying zeros. The arguments are whole tiles.
#pragma once

#include "network/plan.hpp"

namespace mixlet {

template <class T>
struct ThinProducts {
  const Layer& layer;
  Index n_rows;

  // As in TilePasses. propagate_back leaves the lines before `first_line` alone.
  void propagate(const T* weights, const T* biases, const T* values, T* sums) const;
  void propagate_back(const T* weights, const T* deltas, T* deltas_below, Index first_line) const;
  void add_weight_gradient(const T* deltas, const T* values, T* gradient, bool overwrite) const;
};

}  // namespace mixlet
