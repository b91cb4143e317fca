// Several networks' predictions for the same rows, pooled while those rows are in cache.
#pragma once

#include <optional>
#include <span>
#include <variant>

#include "network/engine.hpp"

namespace mixlet {

template <class T>
struct Fitted {
  const Engine<T>* engine;
  std::span<const T> packed_weights;
};
using AnyFitted = std::variant<Fitted<float>, Fitted<double>>;

// With outputs u, it widens a mixture's scales by sqrt(1 + |u|^2), up to their ceilings.
struct Leverage {
  AnyFitted network;
  Index first_scale;  // among the mixture's outputs
  std::span<const double> ceilings;
};

// All that it refers to is borrowed.
struct Member {
  RowSource inputs;
  AnyFitted network;
  double weight;
  std::optional<Leverage> leverage;
};

class Ensemble {
 public:
  // Throws unless the members have the same numbers of rows and outputs.
  explicit Ensemble(std::span<const Member> members);

  Index n_rows() const { return members_[0].inputs.size(); }
  Index n_outputs() const { return n_outputs_; }

  // Writes the weighted sum of the members' predictions: (n, n_outputs).
  void average(double* result, int n_threads) const;

  // For mixtures, whose outputs come in groups of K, the weights first.
  // Writes (n, groups, members, K): each group times its factor, plus its shift.
  void join(std::span<const double> factors, std::span<const double> shifts, double* result,
            int n_threads) const;

  // Writes the (n, n_columns) derivatives of something by the columns, given those by the members'
  // predictions. They are laid out as (groups, n, members, K), and each still lacks its group's
  // factor. The members must be in double precision, and have features.
  void pull_back(const double* derivatives, std::span<const double> factors, double* result,
                 int n_threads) const;
  Index n_columns() const { return members_[0].inputs.matrix.n_columns; }

 private:
  // Calls use(member's number, first row, number of rows, their predictions).
  template <class Use>
  void for_each_block(int n_threads, const Use& use) const;

  std::span<const Member> members_;
  Index n_outputs_ = 0, work_per_row_ = 0;
};

}  // namespace mixlet
