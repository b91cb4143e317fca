// A network's derivatives beyond the gradient. Weights and directions are flat; results row-major.
#pragma once

#include <span>

#include "network/engine.hpp"

namespace mixlet {

template <class T>
class Derivatives {
 public:
  Derivatives(const Engine<T>& engine, std::span<const T> weights, int n_threads);

  // Writes (n, n_outputs, n_inputs): PRML 5.70.
  void jacobian(const RowSource& inputs, T* result) const;

  // Multiplies each of the m directions, (m, n_weights), by the matrix. Writes the same shape.
  void curvature_products(const Dataset& data, Curvature kind, std::span<const T> directions,
                          T* result) const;

  // Writes (n_weights, n_weights).
  void curvature_matrix(const Dataset& data, Curvature kind, T* result) const;

  // Writes the (rows, n, n) covariances of the first n linearised outputs, when the weights have
  // covariance D'D for (m, n_weights) directions D: PRML 5.173.
  void output_covariance(const RowSource& inputs, std::span<const T> directions, Index n,
                         T* result) const;

 private:
  const Engine<T>& engine_;
  const Plan& plan_;
  std::span<const T> weights_;
  int n_threads_;
};

}  // namespace mixlet
