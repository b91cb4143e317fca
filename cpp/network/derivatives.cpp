#include "network/derivatives.hpp"

#include "network/tangent_passes.hpp"
#include "network/tile_reader.hpp"
#include "runtime/chunks.hpp"
#include "runtime/require.hpp"

namespace mixlet {
namespace {

template <class T>
class PackedDirections {
 public:
  PackedDirections(const Plan& plan, std::span<const T> flat)
      : count(std::ssize(flat) / plan.n_weights), stride_(plan.n_packed), packed_(count * stride_) {
    require(count * plan.n_weights == std::ssize(flat), "a direction has the wrong length");
    for (Index i = 0; i < count; ++i)
      plan.pack(flat.data() + i * plan.n_weights, packed_.data() + i * stride_);
  }
  const T* operator[](Index i) const { return packed_.data() + i * stride_; }

  const Index count;

 private:
  Index stride_;
  Scratch<T> packed_;
};

}  // namespace

template <class T>
Derivatives<T>::Derivatives(const Engine<T>& engine, std::span<const T> weights, int n_threads)
    : engine_(engine), plan_(engine.plan()), weights_(weights), n_threads_(n_threads) {
  engine.check(weights);
}

template <class T>
void Derivatives<T>::jacobian(const RowSource& inputs, T* result) const {
  engine_.check(inputs);
  const PackedWeights<T> weights(plan_, weights_.data());
  const Selection rows{inputs.size()};
  const Index n_outputs = plan_.n_outputs(), n_inputs = plan_.n_inputs;
  const Chunks chunks(rows.count, tile_rows, n_outputs * engine_.work_per_row());
  for_each_chunk(chunks, n_threads_, [&](Chunk chunk) {
    TangentPasses<T> passes(plan_, weights.data());
    chunk.for_each_tile([&](Index first, Index count) {
      passes.forward(inputs, rows, first, count);
      for (Index k = 0; k < n_outputs; ++k) {
        passes.differentiate([&](T* deltas) {
          std::fill_n(deltas + plan_.output_lines[k] * tile_stride<T>, tile_rows, T{1});
        });
        for (Index r = 0; r < count; ++r) {
          T* const row = result + ((first + r) * n_outputs + k) * n_inputs;
          for (Index i = 0; i < n_inputs; ++i) row[i] = passes.deltas()[i * tile_stride<T> + r];
        }
      }
    });
  });
}

template <class T>
void Derivatives<T>::curvature_products(const Dataset& data, Curvature kind,
                                        std::span<const T> flat_directions, T* result) const {
  engine_.check(data);
  const PackedWeights<T> weights(plan_, weights_.data());
  const PackedDirections<T> directions(plan_, flat_directions);
  const Selection rows{data.inputs.size()};
  const bool exact = kind == Curvature::exact;

  const Index width = directions.count * plan_.n_packed;
  const auto add_chunk = [&](Chunk chunk, T* products) {
    std::fill_n(products, width, T{0});
    TangentPasses<T> passes(plan_, weights.data());
    TileReader<T> reader(engine_, data, rows);
    chunk.for_each_tile([&](Index first, Index count) {
      const LossTile<T> tile = reader.forward(first, count, passes);
      if (exact) {
        passes.clear_deltas();
        engine_.loss().error(tile, passes.deltas());
        passes.propagate_deltas();
      }
      for (Index i = 0; i < directions.count; ++i) {
        passes.forward_tangents(directions[i]);
        passes.clear_delta_tangents();
        engine_.loss().curvature(tile, kind, passes.value_tangents(), passes.delta_tangents());
        passes.backward_tangents(directions[i], exact, products + i * plan_.n_packed);
      }
    });
    return 0.0;
  };
  const Scratch<T> products(width);
  const Chunks chunks(rows.count, tile_rows, 8 * engine_.work_per_row(), width * Index{sizeof(T)});
  sum_over_chunks<T>(chunks, n_threads_, width, products.data(), add_chunk);
  for (Index i = 0; i < directions.count; ++i) {
    plan_.unpack(products.data() + i * plan_.n_packed, result + i * plan_.n_weights);
  }
}

template <class T>
void Derivatives<T>::curvature_matrix(const Dataset& data, Curvature kind, T* result) const {
  constexpr Index block = 8;  // rows of the matrix that share each tile's ordinary passes
  const Index n = plan_.n_weights;
  parallel_for(ceil_divide(n, block), n_threads_, [&](Index task) {
    const Index first = task * block, count = std::min(block, n - first);
    std::vector<T> axes(count * n);
    for (Index i = 0; i < count; ++i) axes[i * n + first + i] = 1;
    curvature_products(data, kind, axes, result + first * n);
  });
  for (Index i = 0; i < n; ++i) {  // the two halves differ by rounding
    for (Index j = 0; j < i; ++j)
      result[i * n + j] = result[j * n + i] = (result[i * n + j] + result[j * n + i]) / 2;
  }
}

template <class T>
void Derivatives<T>::output_covariance(const RowSource& inputs, std::span<const T> flat_directions,
                                       Index n, T* result) const {
  engine_.check(inputs);
  const PackedWeights<T> weights(plan_, weights_.data());
  const PackedDirections<T> directions(plan_, flat_directions);
  const Selection rows{inputs.size()};
  const Chunks chunks(rows.count, tile_rows, directions.count * engine_.work_per_row());
  for_each_chunk(chunks, n_threads_, [&](Chunk chunk) {
    TangentPasses<T> passes(plan_, weights.data());
    const Scratch<T> sums(n * n * tile_rows);
    const auto tangents = [&](Index k) {
      return passes.value_tangents() + plan_.output_lines[k] * tile_stride<T>;
    };
    chunk.for_each_tile([&](Index first, Index count) {
      passes.forward(inputs, rows, first, count);
      std::fill_n(sums.data(), n * n * tile_rows, T{0});
      for (Index d = 0; d < directions.count; ++d) {
        passes.forward_tangents(directions[d]);
        for (Index cell = 0; cell < n * n; ++cell) {
          const T *a = tangents(cell / n), *b = tangents(cell % n);
          for (Index r = 0; r < count; ++r) sums[cell * tile_rows + r] += a[r] * b[r];
        }
      }
      for (Index r = 0; r < count; ++r) {
        for (Index cell = 0; cell < n * n; ++cell)
          result[(first + r) * n * n + cell] = sums[cell * tile_rows + r];
      }
    });
  });
}

template class Derivatives<float>;
template class Derivatives<double>;

}  // namespace mixlet
