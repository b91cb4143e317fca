// Pearlmutter's R-operator over one tile (PRML 5.4.6): how the passes change as the weights move
// along a direction. The ordinary passes run once, and serve any number of directions.
#pragma once

#include "network/passes.hpp"
#include "runtime/function_ref.hpp"

namespace mixlet {

template <class T>
class TangentPasses : public TilePasses<T> {
  using Base = TilePasses<T>;

 public:
  TangentPasses(const Plan& plan, const T* weights);

  // One line per unit each: R{z}, and R{dE/dz}.
  T* value_tangents() const { return value_tangents_.data(); }
  T* delta_tangents() const { return delta_tangents_.data(); }

  // Like backward(), but it keeps what the exact curvature needs, and makes no gradient.
  void propagate_deltas();

  // Leaves, on the inputs' lines of deltas(), the derivatives of whatever seed(deltas) has the
  // derivatives of by the outputs.
  void differentiate(FunctionRef<void(T*)> seed);

  void forward_tangents(const T* direction);

  // Prepares the deltas' tangents. The caller then writes those of the outputs.
  void clear_delta_tangents() { this->clear(delta_tangents()); }

  // Adds the tile's share of the Hessian times the direction. Unless `exact`, it leaves out the
  // terms with deltas in them, which leaves the Gauss-Newton matrix and needs no propagate_deltas.
  void backward_tangents(const T* direction, bool exact, T* product);

 private:
  using Base::plan_;
  using Base::stride;
  using Base::weights_;
  using typename Base::V;

  // Calls f(position, h'(a), h''(a)) for each pack of the layer.
  template <class F>
  void for_each_slope(const Layer& layer, const F& f) const;

  Scratch<T> sum_tangents_, value_tangents_, delta_tangents_;
  Scratch<T> bends_;  // h''(a) dE/dz
};

}  // namespace mixlet
