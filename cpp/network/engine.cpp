#include "network/engine.hpp"

#include "network/passes.hpp"
#include "network/tile_reader.hpp"
#include "runtime/chunks.hpp"
#include "runtime/require.hpp"

namespace mixlet {

template <class T>
Engine<T>::Engine(const Topology& topology, const LossSpec& loss)
    : plan_(topology, Pack<T>::size), loss_(make_loss<T>(loss)) {
  require(plan_.n_outputs() == loss_->shape().n_outputs, "the loss needs other outputs");
}

template <class T>
void Engine<T>::check(std::span<const T> weights) const {
  require(std::ssize(weights) == plan_.n_weights, "wrong number of weights");
}

template <class T>
void Engine<T>::check(const RowSource& inputs) const {
  require(inputs.width() == plan_.n_inputs, "wrong number of inputs");
}

template <class T>
void Engine<T>::check(const Dataset& data) const {
  check(data.inputs);
  const auto fits = [&](const RowSource& source, Index width) {
    return source.size() == data.inputs.size() && source.width() == width;
  };
  const LossShape& shape = loss_->shape();
  require(fits(data.targets, shape.target_width) ||
              (shape.takes_intervals && fits(data.targets, 2 * shape.target_width)),
          "wrong shape of targets");
  require(!data.sample_weights || fits(*data.sample_weights, 1), "wrong shape of sample weights");
}

template <class T>
void Engine<T>::forward(std::span<const T> packed, const RowSource& inputs, bool activate,
                        T* outputs, int n_threads) const {
  for_each_chunk({inputs.size(), tile_rows, work_per_row()}, n_threads, [&](Chunk chunk) {
    forward_chunk(packed, inputs, activate, chunk.begin, chunk.end,
                  outputs + chunk.begin * plan_.n_outputs());
  });
}

template <class T>
void Engine<T>::forward_chunk(std::span<const T> packed, const RowSource& inputs, bool activate,
                              Index begin, Index end, T* outputs) const {
  require(std::ssize(packed) == plan_.n_packed, "wrong number of packed weights");
  check(inputs);
  const Index n_outputs = plan_.n_outputs();
  TilePasses<T> passes(plan_, packed.data());
  const Scratch<T> block(tile_rows * n_outputs + Pack<T>::size);
  Chunk{begin, end, tile_rows}.for_each_tile([&](Index first, Index count) {
    passes.forward(inputs, {inputs.size()}, first, count);
    if (activate) {
      loss_->activate({count, tile_stride<T>, plan_.output_lines.data(), passes.values()});
    }
    lines_to_columns(passes.values(), plan_.output_lines, count, block.data(), n_outputs);
    outputs = std::copy_n(block.data(), count * n_outputs, outputs);
  });
}

template <class T>
double Engine<T>::error(std::span<const T> weights, const Dataset& data, const Selection& rows,
                        std::span<T> gradient, int n_threads, T* row_errors) const {
  check(weights);
  check(data);
  require(rows.count > 0, "there are no rows");
  const bool with_gradient = !gradient.empty();
  const PackedWeights<T> packed(plan_, weights.data());
  const Index width = with_gradient ? plan_.n_packed : 0;
  const Scratch<T> packed_gradient(width);

  const auto add_chunk = [&](Chunk chunk, T* chunk_gradient) {
    TilePasses<T> passes(plan_, packed.data());
    TileReader<T> reader(*this, data, rows);
    double sum = 0;
    chunk.for_each_tile([&](Index first, Index count) {
      T errors[tile_rows];
      LossTile<T> tile = reader.forward(first, count, passes);
      if (row_errors) tile.row_errors = errors;
      if (with_gradient) passes.clear_deltas();
      sum += loss_->error(tile, with_gradient ? passes.deltas() : nullptr);
      if (row_errors) std::copy_n(errors, count, row_errors + first);
      if (with_gradient) passes.backward(chunk_gradient, /*overwrite=*/first == chunk.begin);
    });
    return sum;
  };
  // The same cut with and without the gradient gives the same bits for the error.
  const Chunks chunks(rows.count, tile_rows, 3 * work_per_row(), plan_.n_packed * Index{sizeof(T)},
                      rows.may_halve_tiles);
  const double error =
      sum_over_chunks<T>(chunks, n_threads, width, packed_gradient.data(), add_chunk);
  if (with_gradient) plan_.unpack(packed_gradient.data(), gradient.data());
  return error;
}

template class Engine<float>;
template class Engine<double>;

}  // namespace mixlet
