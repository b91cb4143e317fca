// A plan and a loss, applied to any number of rows. It holds no weights and never changes, so any
// number of threads may use one at once. Weights are flat unless it says packed.
#pragma once

#include <memory>
#include <span>

#include "losses/loss.hpp"
#include "network/plan.hpp"
#include "network/rows.hpp"

namespace mixlet {

template <class T>
class Engine {
 public:
  Engine(const Topology& topology, const LossSpec& loss);

  const Plan& plan() const { return plan_; }
  const Loss<T>& loss() const { return *loss_; }

  // Writes the outputs, (n, n_outputs) in row-major order: as they are, or with `activate`, as the
  // parameters of the loss's distribution.
  // The weights are packed, since for one row the packing would take longer than the rest.
  void forward(std::span<const T> packed, const RowSource& inputs, bool activate, T* outputs,
               int n_threads) const;

  // The same for some of the rows, on this thread.
  void forward_chunk(std::span<const T> packed, const RowSource& inputs, bool activate, Index begin,
                     Index end, T* outputs) const;

  // Returns the error summed over the selected rows, and writes its gradient unless that is empty.
  // `row_errors`, if given, gets the error of each row.
  double error(std::span<const T> weights, const Dataset& data, const Selection& rows,
               std::span<T> gradient, int n_threads, T* row_errors = nullptr) const;

  // These throw unless the sizes fit the network.
  void check(std::span<const T> weights) const;
  void check(const RowSource& inputs) const;
  void check(const Dataset& data) const;

  // Roughly the multiply-adds of one row's forward pass.
  Index work_per_row() const { return plan_.n_packed + 30 * plan_.n_lines; }

 private:
  Plan plan_;
  std::unique_ptr<const Loss<T>> loss_;
};

}  // namespace mixlet
