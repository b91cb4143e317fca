// A network's error on a data set, plus a penalty, as the function that a solver minimises.
#pragma once

#include <span>

#include "network/engine.hpp"
#include "solvers/objective.hpp"

namespace mixlet {

template <class T>
class NetworkObjective : public RowObjective<T> {
 public:
  // The penalty is the sum of penalties[i] w[i]^2 / 2; empty means none. Arguments are borrowed.
  NetworkObjective(const Engine<T>& engine, const Dataset& data, std::span<const T> penalties,
                   int n_threads);

  Value evaluate(std::span<const T> weights, std::span<T> gradient) override;
  Value evaluate_batch(std::span<const T> weights, const MiniBatch& batch,
                       std::span<T> gradient) override;
  Index n_rows() const override { return data_.inputs.size(); }

 private:
  Value evaluate(std::span<const T> weights, const Selection& rows, std::span<T> gradient) const;

  const Engine<T>& engine_;
  const Dataset& data_;
  std::span<const T> penalties_;
  int n_threads_;
};

}  // namespace mixlet
