// Makes a Loss out of a formula for one row. A formula is a class with
//
//   explicit Formula(const LossSpec&);
//   LossShape shape() const;
//   template <class V> V error(const Row<V>& row) const;  // also writes row.deltas
//   template <class V> void activate(V* outputs) const;
//
// and its file ends with `register_loss<Formula>("name")`. V is a pack, so the "row" is
// several, or a dual number over one, which gives the curvature. A formula that is not convex in
// the outputs also has
//
//   template <class V> void fisher(const Row<V>& row, const V* tangents) const;
//
// which writes a positive semi-definite stand-in for its curvature, times `tangents`, to
// row.deltas.
#pragma once

#include "losses/loss.hpp"
#include "runtime/math/dual.hpp"
#include "runtime/scratch.hpp"

namespace mixlet {

template <class T>
using LossPack = Pack<T, 2>;

template <class V>
struct Row {
  const V* outputs;
  using Target = LossPack<typename V::Scalar>;
  Target* targets;        // a copy, which the formula may change; as many again follow it
  Target* upper_targets;  // null, unless `targets` are the lower ends of intervals
  V* deltas;              // the error's derivative by each output
  V* scratch;
};

template <class T, class Formula>
class FormulaLoss final : public Loss<T> {
  using V = LossPack<T>;
  static constexpr bool has_fisher =
      requires(Formula f, Row<V> row) { f.fisher(row, row.outputs); };

 public:
  explicit FormulaLoss(const LossSpec& spec) : formula_(spec), shape_(formula_.shape()) {}

  const LossShape& shape() const override { return shape_; }

  double error(const LossTile<T>& tile, T* deltas) const override {
    const Buffers<V> buffers(shape_);
    V sum = 0.0;
    for (Index r = 0; r < tile.n_rows; r += V::size) {
      gather(tile, tile.values + r, buffers.outputs);
      const Row<V> row = buffers.row(tile, r);
      const V weight = V::load(tile.sample_weights + r);
      const V error = formula_.error(row);
      sum += weigh(weight, error);
      if (tile.row_errors) error.store(tile.row_errors + r);
      if (deltas) scatter(tile, weight, row.deltas, deltas + r);
    }
    return sum_lanes(sum);
  }

  void curvature(const LossTile<T>& tile, Curvature kind, const T* tangents,
                 T* products) const override {
    const Buffers<V> plain(shape_);
    const Buffers<Dual<V>> dual(shape_);
    const Scratch<V> direction(shape_.n_outputs);
    for (Index r = 0; r < tile.n_rows; r += V::size) {
      gather(tile, tile.values + r, plain.outputs);
      gather(tile, tangents + r, direction.data());
      const Row<V> row = plain.row(tile, r);
      if (has_fisher && kind == Curvature::gauss_newton) {
        if constexpr (has_fisher) formula_.fisher(row, direction.data());
      } else {
        for (Index k = 0; k < shape_.n_outputs; ++k)
          dual.outputs[k] = {plain.outputs[k], direction[k]};
        const Row<Dual<V>> dual_row = dual.row(tile, r);
        formula_.error(dual_row);
        for (Index k = 0; k < shape_.n_outputs; ++k) row.deltas[k] = dual_row.deltas[k].tangent;
      }
      scatter(tile, V::load(tile.sample_weights + r), row.deltas, products + r);
    }
  }

  void activate(const LossTile<T>& tile) const override {
    const Scratch<V> outputs(shape_.n_outputs);
    for (Index r = 0; r < tile.n_rows; r += V::size) {
      gather(tile, tile.values + r, outputs.data());
      formula_.activate(outputs.data());
      for (Index k = 0; k < shape_.n_outputs; ++k) {
        outputs[k].store(tile.values + tile.output_lines[k] * tile.stride + r);
      }
    }
  }

  // Every activation's Jacobian is symmetric, so a dual number gives this product too.
  void pull_back(const LossTile<T>& tile, T* deltas) const override {
    const Scratch<Dual<V>> outputs(shape_.n_outputs);
    for (Index r = 0; r < tile.n_rows; r += V::size) {
      const auto at = [&](Index k) { return tile.output_lines[k] * tile.stride + r; };
      for (Index k = 0; k < shape_.n_outputs; ++k)
        outputs[k] = {V::load(tile.values + at(k)), V::load(deltas + at(k))};
      formula_.activate(outputs.data());
      for (Index k = 0; k < shape_.n_outputs; ++k) outputs[k].tangent.store(deltas + at(k));
    }
  }

 private:
  // The memory behind a Row.
  template <class Number>
  struct Buffers {
    explicit Buffers(const LossShape& shape)
        : shape(shape),
          numbers(2 * shape.n_outputs + shape.n_scratch),
          targets(2 * shape.target_width),
          outputs(numbers.data()) {}

    Row<Number> row(const LossTile<T>& tile, Index r) const {
      const Index width = shape.target_width, n_ends = tile.has_intervals ? 2 : 1;
      for (Index end = 0; end < n_ends; ++end) {
        for (Index j = 0; j < width; ++j) {
          targets[end * width + j] = V::load(tile.targets + (j * n_ends + end) * tile.stride + r);
        }
      }
      return {outputs, targets.data(), tile.has_intervals ? &targets[width] : nullptr,
              outputs + shape.n_outputs, outputs + 2 * shape.n_outputs};
    }

    const LossShape& shape;
    Scratch<Number> numbers;
    Scratch<V> targets;
    Number* outputs;
  };

  // A row of weight zero counts for nothing, even where its error has overflowed.
  MIXLET_INLINE static V weigh(V weight, V x) { return (weight > 0.0) & (weight * x); }

  void gather(const LossTile<T>& tile, const T* lines, V* outputs) const {
    const Index n_outputs = shape_.n_outputs, stride = tile.stride;
    const Index* const output_lines = tile.output_lines;
    for (Index k = 0; k < n_outputs; ++k) outputs[k] = V::load(lines + output_lines[k] * stride);
  }

  void scatter(const LossTile<T>& tile, V weight, const V* deltas, T* lines) const {
    const Index n_outputs = shape_.n_outputs, stride = tile.stride;
    const Index* const output_lines = tile.output_lines;
    for (Index k = 0; k < n_outputs; ++k) {
      weigh(weight, deltas[k]).store(lines + output_lines[k] * stride);
    }
  }

  Formula formula_;
  LossShape shape_;
};

template <class Formula>
bool register_loss(const char* name) {
  const auto add = [name]<class T>(T) {
    loss_factories<T>()[name] = [](const LossSpec& spec) -> std::unique_ptr<const Loss<T>> {
      return std::make_unique<FormulaLoss<T, Formula>>(spec);
    };
  };
  add(float{});
  add(double{});
  return true;
}

}  // namespace mixlet
