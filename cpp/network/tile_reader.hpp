// Reads a data set, tile by tile, into the form that the passes and the loss take.
#pragma once

#include <algorithm>

#include "losses/loss.hpp"
#include "network/engine.hpp"
#include "network/passes.hpp"
#include "network/rows.hpp"

namespace mixlet {

// Weights in the layout of the passes.
template <class T>
class PackedWeights : public Scratch<T> {
 public:
  PackedWeights(const Plan& plan, const T* flat) : Scratch<T>(plan.n_packed) {
    plan.pack(flat, this->data());
  }
};

template <class T>
class TileReader {
 public:
  TileReader(const Engine<T>& engine, const Dataset& data, const Selection& rows)
      : engine_(engine),
        data_(data),
        rows_(rows),
        targets_(data.targets.width() * tile_stride<T>) {}

  // Runs the forward pass, and returns its outputs beside their targets.
  LossTile<T> forward(Index first, Index count, TilePasses<T>& passes) {
    static const Domain not_negative{.low = 0, .description = "finite numbers, none negative"};
    passes.forward(data_.inputs, rows_, first, count);
    const LossShape& shape = engine_.loss().shape();
    // The ends of intervals can be infinite.
    const bool has_intervals = data_.targets.width() > shape.target_width;
    data_.targets.read(rows_, first, count, has_intervals ? nullptr : &shape.domain,
                       targets_.data());
    if (data_.sample_weights) {
      data_.sample_weights->read(rows_, first, count, &not_negative, sample_weights_);
    } else {
      std::fill(std::fill_n(sample_weights_, count, T{1}), std::end(sample_weights_), T{0});
    }
    return {.n_rows = count,
            .stride = tile_stride<T>,
            .output_lines = engine_.plan().output_lines.data(),
            .values = passes.values(),
            .targets = targets_.data(),
            .sample_weights = sample_weights_,
            .has_intervals = has_intervals};
  }

 private:
  const Engine<T>& engine_;
  const Dataset& data_;
  const Selection& rows_;
  Scratch<T> targets_;
  alignas(cache_line) T sample_weights_[tile_rows];
};

}  // namespace mixlet
