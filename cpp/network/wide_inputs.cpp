#include "network/wide_inputs.hpp"

#include <algorithm>

#include "network/product.hpp"
#include "network/tile.hpp"

namespace mixlet {

template <class T>
bool WideInputs<T>::suit(const Plan& plan) {
  const auto reads_inputs = [](const Layer& layer) { return layer.n_input_sources > 0; };
  if (std::ranges::count_if(plan.layers, reads_inputs) != 1) return false;
  const Layer& layer = plan.layers[0];
  return !layer.is_thin() && layer.n_input_sources == plan.n_inputs &&
         layer.n_units >= Pack<T>::size &&
         plan.n_inputs >= 3 * round_up(layer.n_units, Pack<T>::size) &&
         std::ranges::min(plan.output_lines) >= plan.n_inputs;
}

template <class T>
WideInputs<T>::WideInputs(const Layer& layer, const T* weights)
    : layer_(layer),
      weights_(weights),
      width_(round_up(layer.n_units, Pack<T>::size)),
      by_source_(layer.stride * width_),
      sums_(tile_rows * width_) {}

template <class T>
void WideInputs<T>::transpose_weights() {
  for (Index unit = 0; unit < width_; unit += Pack<T>::size) {
    for (Index source = 0; source < layer_.n_sources(); source += Pack<T>::size) {
      const auto from = [&](Index i) {
        return weights_ + layer_.matrix + std::min(unit + i, layer_.n_units - 1) * layer_.stride +
               source;
      };
      transpose(from, &by_source_[source * width_ + unit], width_);
    }
  }
}

template <class T>
bool WideInputs<T>::propagate(const T* rows, Index row_stride, T* tile) {
  if (!rows) return false;
  if (!rows_) transpose_weights();
  rows_ = rows;
  row_stride_ = row_stride;
  for (Index r = 0; r < tile_rows; ++r)
    std::copy_n(weights_ + layer_.biases, width_, &sums_[r * width_]);
  multiply<T>({.a = rows,
               .a_row_stride = row_stride,
               .a_depth_stride = 1,
               .b = by_source_.data(),
               .b_stride = width_,
               .c = sums_.data(),
               .c_stride = width_,
               .n_rows = tile_rows,
               .depth = layer_.n_sources(),
               .n_columns = layer_.n_units,
               .start = Product<T>::from_c});
  T* const lines = tile + layer_.first_line * tile_stride<T>;
  columns_to_lines([&](Index r) { return &sums_[r * width_]; }, tile_rows, layer_.n_units, lines);
  return all_inside(lines, layer_.n_units, tile_rows, finite_numbers);
}

template <class T>
void WideInputs<T>::copy_columns(Index first, Index n_columns, T* matrix, Index stride) const {
  for (Index r = 0; r < tile_rows; ++r) {
    std::copy_n(rows_ + r * row_stride_ + first, n_columns, matrix + r * stride);
  }
}

template class WideInputs<float>;
template class WideInputs<double>;

}  // namespace mixlet
