#include "network/passes.hpp"

#include "network/activations.hpp"
#include "network/product.hpp"
#include "network/thin.hpp"
#include "runtime/math/random.hpp"

namespace mixlet {
namespace {

// The weight gradient takes this many sources at a time, so that their transpose stays in cache.
template <class T>
constexpr Index transposed_width = 256 / static_cast<Index>(sizeof(T));

// A wide pack may run past the last row, into lanes that nothing reads.
template <class H, class V, class T = typename V::Scalar>
void activate_lines(T* values, T* memos, Index n_lines, Index n_rows) {
  static_assert(tile_rows % V::size == 0);
  for (Index line = 0; line < n_lines; ++line, values += tile_stride<T>, memos += tile_stride<T>) {
    for (Index row = 0; row < n_rows; row += V::size) {
      V memo;
      H::value(V::load(values + row), memo).store(values + row);
      if constexpr (H::keeps_memo) memo.store(memos + row);
    }
  }
}

// Activates, and then drops some of the values. It leaves the slopes as the memos.
template <class H, class T>
void activate_and_drop(T* values, T* memos, Index n_lines, double rate, Random& random) {
  using V = Pack<T, 4>;
  for (Index line = 0; line < n_lines; ++line, values += tile_stride<T>, memos += tile_stride<T>) {
    const T* const draws = uniform_draws<T>(random);
    for (Index row = 0; row < tile_rows; row += V::size) {
      V memo = 0.0;
      const V z = H::value(V::load(values + row), memo);
      const V factor = (V::load(draws + row) > rate) & V(1 / (1 - rate));
      (factor * z).store(values + row);
      (factor * H::slope(z, memo)).store(memos + row);
    }
  }
}

// What apply_slopes needs of a layer that went through that.
struct KeptSlope {
  static constexpr bool keeps_memo = true;
  template <class V>
  MIXLET_INLINE static V slope(V, V memo) {
    return memo;
  }
};

}  // namespace

template <class T>
TilePasses<T>::TilePasses(const Plan& plan, const T* weights, bool keeps_inputs)
    : plan_(plan),
      weights_(weights),
      values_(plan.n_lines * stride),
      memos_(plan.n_lines * stride),
      deltas_(plan.n_lines * stride),
      gathered_(plan.most_sources * stride),
      transposed_(tile_rows * transposed_width<T>) {
  if (!keeps_inputs && WideInputs<T>::suit(plan)) wide_inputs_.emplace(plan.layers[0], weights);
}

template <class T>
void TilePasses<T>::forward(const RowSource& inputs, const Selection& rows, Index first,
                            Index count) {
  n_rows_ = count;
  is_in_place_ =
      wide_inputs_ && count == tile_rows &&
      wide_inputs_->propagate(inputs.in_place<T>(rows, first), inputs.matrix.row_stride, values());
  if (!is_in_place_) inputs.read(rows, first, count, &finite_numbers, values());

  dropout_ = rows.dropout;
  Random random(~rows.noise_seed.value_or(0), first);
  for (const Layer& layer : plan_.layers) {
    if (!reads_in_place(layer))
      propagate(layer, weights_, weights_ + layer.biases, values(), values());
    if (layer.activation == Activation::identity) continue;
    with_activation(layer.activation, [&]<class H>(H) {
      const Index start = layer.first_line * stride;
      if (drops(layer)) {
        return activate_and_drop<H>(values() + start, memos_.data() + start, layer.n_units,
                                    dropout_, random);
      }
      const auto activate =
          n_rows_ > 2 * V::size ? activate_lines<H, Pack<T, 4>> : activate_lines<H, V>;
      activate(values() + start, memos_.data() + start, layer.n_units, n_rows_);
    });
  }
}

template <class T>
void TilePasses<T>::clear(T* deltas) const {
  for (const Index line : plan_.lines_to_clear) {
    for (Index row = 0; row < tile_rows; row += V::size) V(0.0).store(deltas + line * stride + row);
  }
}

template <class T>
void TilePasses<T>::backward(T* gradient, bool overwrite) {
  for (const Layer& layer : Backwards(plan_.layers)) {
    if (overwrite) std::fill_n(gradient + layer.biases, layer.n_units, T{0});
    apply_slopes(layer, deltas(), gradient);
    add_weight_gradient(layer, deltas(), values(), gradient, overwrite);  // (5.53)
    propagate_back(layer, weights_, deltas(), deltas(), layer.n_input_sources,
                   layer.owns_sources);  // (5.56)
  }
}

template <class T>
void TilePasses<T>::apply_slopes(const Layer& layer, T* deltas, T* gradient, const T* bends,
                                 const T* shifts) {
  const T* const z = values();
  const T* const memos = memos_.data();
  const auto apply = [&]<class H>(H) {
    for (Index unit = 0; unit < layer.n_units; ++unit) {
      V sum = 0.0;  // the deltas of padding rows are zero
      for_each_pack(layer.first_line + unit, 1, [=, &sum](Index at) {
        const V memo = H::keeps_memo ? V::load(memos + at) : V(0.0);
        V delta = V::load(deltas + at) * H::slope(V::load(z + at), memo);
        if (bends) delta += V::load(bends + at) * V::load(shifts + at);
        delta.store(deltas + at);
        sum += delta;
      });
      gradient[layer.biases + unit] += sum_lanes(sum);
    }
  };
  drops(layer) ? apply(KeptSlope{}) : with_activation(layer.activation, apply);
}

template <class T>
const T* TilePasses<T>::gather(const Layer& layer, const T* lines) {
  if (layer.sources.empty()) return lines;
  if (layer.sources_are_consecutive()) return lines + layer.sources.front() * stride;
  for (Index i = 0; i < layer.n_sources(); ++i) {
    const T* from = lines + layer.sources[i] * stride;
    T* to = gathered_.data() + i * stride;
    for_each_pack(0, 1, [=](Index row) { V::load(from + row).store(to + row); });
  }
  return gathered_.data();
}

template <class T>
void TilePasses<T>::propagate(const Layer& layer, const T* weights, const T* biases,
                              const T* values, T* sums) {
  if (layer.is_thin())
    return ThinProducts<T>{layer, n_rows_}.propagate(weights, biases, values, sums);
  multiply<T>({.a = weights + layer.matrix,
               .a_row_stride = layer.stride,
               .a_depth_stride = 1,
               .b = gather(layer, values),
               .b_stride = stride,
               .c = sums + layer.first_line * stride,
               .c_stride = stride,
               .n_rows = layer.n_units,
               .depth = layer.n_sources(),
               .n_columns = n_rows_,
               .start = biases ? Product<T>::from_biases : Product<T>::from_c,
               .biases = biases});
}

template <class T>
void TilePasses<T>::propagate_back(const Layer& layer, const T* weights, const T* deltas,
                                   T* deltas_below, Index first_source, bool overwrite) {
  if (first_source == layer.n_sources()) return;
  if (layer.is_thin()) {
    for (Index i = first_source; overwrite && i < layer.n_sources(); ++i)
      std::fill_n(deltas_below + layer.sources[i] * stride, tile_rows, T{0});
    return ThinProducts<T>{layer, n_rows_}.propagate_back(weights, deltas, deltas_below,
                                                          layer.sources[first_source]);
  }
  const bool in_place =
      layer.sources.back() - layer.sources[first_source] == layer.n_sources() - 1 - first_source;
  multiply<T>(
      {.a = weights + layer.matrix + first_source,
       .a_row_stride = 1,
       .a_depth_stride = layer.stride,
       .b = deltas + layer.first_line * stride,
       .b_stride = stride,
       .c = in_place ? deltas_below + layer.sources[first_source] * stride : gathered_.data(),
       .c_stride = stride,
       .n_rows = layer.n_sources() - first_source,
       .depth = layer.n_units,
       .n_columns = n_rows_,
       .start = in_place && !overwrite ? Product<T>::from_c : Product<T>::from_zero});
  for (Index i = first_source; !in_place && i < layer.n_sources(); ++i) {
    const T* from = gathered_.data() + (i - first_source) * stride;
    T* to = deltas_below + layer.sources[i] * stride;
    for_each_pack(0, 1, [=](Index row) {
      (V::load(from + row) + (overwrite ? V(0.0) : V::load(to + row))).store(to + row);
    });
  }
}

template <class T>
void TilePasses<T>::add_weight_gradient(const Layer& layer, const T* deltas, const T* values,
                                        T* gradient, bool overwrite) {
  if (layer.is_thin())
    return ThinProducts<T>{layer, n_rows_}.add_weight_gradient(deltas, values, gradient, overwrite);
  // This product sums over rows, so the sources have to lie along the lanes instead.
  constexpr Index width = transposed_width<T>;
  for (Index first = 0; first < layer.n_sources(); first += width) {
    const Index n_columns = std::min(width, layer.n_sources() - first);
    if (reads_in_place(layer)) {
      wide_inputs_->copy_columns(first, n_columns, transposed_.data(), width);
    } else {
      lines_to_columns(values, std::span(layer.sources).subspan(first, n_columns), n_rows_,
                       transposed_.data(), width);
    }
    multiply<T>({.a = deltas + layer.first_line * stride,
                 .a_row_stride = stride,
                 .a_depth_stride = 1,
                 .b = transposed_.data(),
                 .b_stride = width,
                 .c = gradient + layer.matrix + first,
                 .c_stride = layer.stride,
                 .n_rows = layer.n_units,
                 .depth = n_rows_,
                 .n_columns = n_columns,
                 .start = overwrite ? Product<T>::from_zero : Product<T>::from_c});
  }
}

template class TilePasses<float>;
template class TilePasses<double>;

}  // namespace mixlet
