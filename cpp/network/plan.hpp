// Turns any acyclic graph into a short list of dense layers, so that a network linked by hand runs
// on the same matrix products as a multilayer perceptron.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/index.hpp"

namespace mixlet {

enum class Activation : std::int32_t { identity, tanh, sigmoid, relu, silu, sin };

// The graph as the builder describes it. Unit 0 is the bias. Flat weight i links sources[i] to the
// unit u for which offsets[u] <= i < offsets[u + 1]. Each unit's sources are ascending.
struct Topology {
  std::span<const std::int32_t> offsets;
  std::span<const std::int32_t> sources;
  std::span<const std::int32_t> activations;
  std::span<const std::int32_t> depths;  // 0 for inputs; otherwise more than that of any source
  std::span<const std::int32_t> inputs;
  std::span<const std::int32_t> outputs;
};

// Units that are computed by one product. A unit's "line" is its place in a tile.
struct Layer {
  Activation activation;
  Index first_line;  // the layer's units lie on consecutive lines
  Index n_units;
  std::vector<Index> sources;  // the lines that feed any of them, ascending
  Index n_input_sources;       // how many come first that are inputs, and need no deltas
  bool has_outputs;
  bool owns_sources;  // whether it is the first in the backward pass to reach the rest

  // Its place among the packed weights: a row-major matrix with zeros for absent links, and biases.
  Index matrix, stride, biases;

  // Only for a thin layer, whose units have so few links that each is followed on its own: the line
  // behind each link, and where each unit's links start. Its "matrix" has one number for each link.
  std::vector<Index> links, starts;

  bool is_thin() const { return !starts.empty(); }
  Index n_sources() const { return std::ssize(sources); }
  bool has_hidden_sources() const { return n_input_sources < n_sources(); }
  bool sources_are_consecutive() const {
    return sources.empty() || sources.back() - sources.front() + 1 == n_sources();
  }
};

// In place of std::views::reverse, which clang 14 cannot compile.
template <class Container>
struct Backwards {
  explicit Backwards(Container& items) : items(items) {}
  auto begin() const { return items.rbegin(); }
  auto end() const { return items.rend(); }

  Container& items;
};

struct Plan {
  // Rows of the packed matrices are padded to a multiple of `lanes`.
  Plan(const Topology& topology, Index lanes);

  Index n_inputs;  // they lie on the first lines
  Index n_lines;
  Index n_weights;
  Index n_packed = 0;
  Index n_cells = 0;  // of the matrices and biases, without their padding
  Index most_sources = 0;
  std::vector<Layer> layers;  // each reads only inputs and earlier layers
  std::vector<Index> output_lines;
  std::vector<Index> lines_to_clear;  // those whose deltas neither the loss nor an owner sets

  // A stretch of weights that is consecutive in both the flat and the packed order.
  struct Run {
    Index flat, packed, length;
  };
  std::vector<Run> runs;

  Index n_outputs() const { return std::ssize(output_lines); }

  template <class T>
  void pack(const T* flat, T* packed) const {
    if (n_cells > n_weights) std::fill_n(packed, n_packed, T{0});  // the padding is never read
    for (const Run& run : runs) copy_run(flat + run.flat, run.length, packed + run.packed);
  }

  template <class T>
  void unpack(const T* packed, T* flat) const {
    for (const Run& run : runs) copy_run(packed + run.packed, run.length, flat + run.flat);
  }

 private:
  template <class T>
  static void copy_run(const T* from, Index length, T* to) {
    if (length == 1) {  // a bias or a sparse link, which is not worth a call
      *to = *from;
    } else {
      std::copy_n(from, length, to);
    }
  }
};

}  // namespace mixlet
