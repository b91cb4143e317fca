// All that a solver knows of the problem: a flat vector goes in, a value and a gradient come out.
// An objective cancels the run by throwing.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/index.hpp"

namespace mixlet {

struct Value {
  double error;
  double penalty;
  double total() const { return error + penalty; }
};

template <class T>
class Objective {
 public:
  virtual ~Objective() = default;

  // Also writes the gradient of the total, unless that span is empty.
  virtual Value evaluate(std::span<const T> weights, std::span<T> gradient) = 0;
};

struct MiniBatch {
  std::span<const Index> rows;
  std::uint64_t seed;  // for any randomness in the evaluation
  bool is_shared;      // whether even a small one is cut up for several threads
  double dropout;
};

// An objective that is a sum over rows.
template <class T>
class RowObjective : public Objective<T> {
 public:
  virtual Index n_rows() const = 0;

  // The part of the objective that falls to these rows, their share of the penalty included.
  virtual Value evaluate_batch(std::span<const T> weights, const MiniBatch& batch,
                               std::span<T> gradient) = 0;
};

}  // namespace mixlet
