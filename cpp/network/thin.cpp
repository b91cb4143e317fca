#include "network/thin.hpp"

#include "network/tile.hpp"

namespace mixlet {
namespace {

// Calls f(pack, unit, row) for all the units and rows, with the widest pack that the rows fill.
template <class T, class F>
[[gnu::flatten]] void for_each_unit(Index n_units, Index n_rows, const F f) {
  const auto run = [&]<class V>(V) {
    for (Index row = 0; row < n_rows; row += V::size) {
      for (Index unit = 0; unit < n_units; ++unit) f(V(0.0), unit, row);
    }
  };
  n_rows % Pack<T, 4>::size == 0 ? run(Pack<T, 4>(0.0)) : run(Pack<T>(0.0));
}

}  // namespace

template <class T>
void ThinProducts<T>::propagate(const T* weights, const T* biases, const T* values, T* sums) const {
  const Index *const links = layer.links.data(), *const starts = layer.starts.data();
  weights += layer.matrix;
  sums += layer.first_line * tile_stride<T>;
  for_each_unit<T>(layer.n_units, n_rows, [=]<class V>(V sum, Index unit, Index row) {
    T* const to = sums + unit * tile_stride<T> + row;
    sum = biases ? V::broadcast(biases + unit) : V::load(to);
    for (Index i = starts[unit]; i < starts[unit + 1]; ++i) {
      const V value = V::load(values + links[i] * tile_stride<T> + row);
      sum = multiply_add(V::broadcast(weights + i), value, sum);
    }
    sum.store(to);
  });
}

template <class T>
void ThinProducts<T>::propagate_back(const T* weights, const T* deltas, T* deltas_below,
                                     Index first_line) const {
  const Index *const links = layer.links.data(), *const starts = layer.starts.data();
  weights += layer.matrix;
  deltas += layer.first_line * tile_stride<T>;
  for_each_unit<T>(layer.n_units, n_rows, [=]<class V>(V delta, Index unit, Index row) {
    delta = V::load(deltas + unit * tile_stride<T> + row);
    for (Index i = starts[unit], end = starts[unit + 1]; i < end; ++i) {
      if (links[i] < first_line) continue;
      T* const to = deltas_below + links[i] * tile_stride<T> + row;
      multiply_add(V::broadcast(weights + i), delta, V::load(to)).store(to);
    }
  });
}

template <class T>
void ThinProducts<T>::add_weight_gradient(const T* deltas, const T* values, T* gradient,
                                          bool overwrite) const {
  const Index *const links = layer.links.data(), *const starts = layer.starts.data();
  gradient += layer.matrix;
  deltas += layer.first_line * tile_stride<T>;
  if (overwrite) std::fill_n(gradient, layer.links.size(), T{0});
  for_each_unit<T>(layer.n_units, n_rows, [=]<class V>(V delta, Index unit, Index row) {
    delta = V::load(deltas + unit * tile_stride<T> + row);  // zero in the padding
    for (Index i = starts[unit], end = starts[unit + 1]; i < end; ++i)
      gradient[i] += sum_lanes(delta * V::load(values + links[i] * tile_stride<T> + row));
  });
}

template struct ThinProducts<float>;
template struct ThinProducts<double>;

}  // namespace mixlet
