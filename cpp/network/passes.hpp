// The forward and backward passes over one tile (PRML 5.3.1). All weights here are packed.
#pragma once

#include <optional>

#include "network/plan.hpp"
#include "network/rows.hpp"
#include "network/tile.hpp"
#include "network/wide_inputs.hpp"
#include "runtime/math/pack.hpp"
#include "runtime/scratch.hpp"

namespace mixlet {

template <class T>
class TilePasses {
 public:
  // All passes use these weights. With `keeps_inputs`, the inputs' lines are always filled.
  TilePasses(const Plan& plan, const T* weights, bool keeps_inputs = false);

  // One line per unit each: z = h(a), and the error's derivative.
  T* values() const { return values_.data(); }
  T* deltas() const { return deltas_.data(); }

  // Starts a new tile: `count` rows, from position `first` of the selection.
  void forward(const RowSource& inputs, const Selection& rows, Index first, Index count);

  // Prepares the deltas. The caller then writes dE/dz to the outputs' lines.
  void clear_deltas() { clear(deltas()); }

  // Propagates the deltas, and adds the tile's share to the gradient, or writes it there.
  void backward(T* gradient, bool overwrite);

 protected:
  using V = Pack<T>;
  static constexpr Index stride = tile_stride<T>;

  // The three products of a layer. Their other arguments are whole tiles, with a line per unit.
  // sums[unit] = W values[sources] + biases, or += W values[sources] if `biases` is null.
  void propagate(const Layer& layer, const T* weights, const T* biases, const T* values, T* sums);
  // deltas_below[sources] += W' deltas[unit], or = with `overwrite`, from `first_source` on.
  void propagate_back(const Layer& layer, const T* weights, const T* deltas, T* deltas_below,
                      Index first_source, bool overwrite);
  // gradient[W] += deltas[unit] values[sources]', or = with `overwrite`
  void add_weight_gradient(const Layer& layer, const T* deltas, const T* values, T* gradient,
                           bool overwrite = false);

  // Turns the layer's deltas from dE/dz into dE/da, whose sums over rows are the biases' gradient.
  // With `bends`, it also adds those times `shifts`, as the R-operator needs.
  void apply_slopes(const Layer& layer, T* deltas, T* gradient, const T* bends = nullptr,
                    const T* shifts = nullptr);

  // Zeroes the lines that the backward pass only adds to.
  void clear(T* deltas) const;

  // Calls f(position) for each pack of rows on the given lines.
  template <class F>
  MIXLET_INLINE void for_each_pack(Index first_line, Index n_lines, const F& f) const {
    const Index n_rows = n_rows_;
    for (Index line = first_line; line < first_line + n_lines; ++line) {
      for (Index row = 0; row < n_rows; row += V::size) f(line * stride + row);
    }
  }

  const Plan& plan_;
  const T* const weights_;
  Index n_rows_ = 0;
  Scratch<T> values_, memos_, deltas_;

 private:
  bool reads_in_place(const Layer& layer) const {
    return is_in_place_ && layer.n_input_sources > 0;
  }

  // Periodic units stand for their input, and are spared.
  bool drops(const Layer& layer) const {
    return dropout_ > 0 && !layer.has_outputs && layer.activation != Activation::identity &&
           layer.activation != Activation::sin;
  }

  // The layer's source lines side by side: in place if they already are, and otherwise a copy.
  const T* gather(const Layer& layer, const T* lines);

  double dropout_ = 0;
  Scratch<T> gathered_, transposed_;
  std::optional<WideInputs<T>> wide_inputs_;  // if the first layer suits them
  bool is_in_place_ = false;                  // whether this tile's inputs went that way
};

}  // namespace mixlet
