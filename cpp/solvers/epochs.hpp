// The loop that the stochastic solvers share: passes over the rows, in shuffled batches.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "runtime/denormals.hpp"
#include "runtime/math/random.hpp"
#include "runtime/math/vector.hpp"
#include "runtime/require.hpp"
#include "solvers/batching.hpp"
#include "solvers/monitor.hpp"
#include "solvers/objective.hpp"

namespace mixlet {

// `Rule` has weights(), where the next gradient is wanted; step(gradient, factor), where
// factor * gradient is the batch's mean gradient; and result(), the weights to accept.
template <class T, class Rule>
StopReason run_epochs(const Batching& batching, Rule& rule, RowObjective<T>& objective,
                      Monitor<T>& monitor) {
  require(batching.batch_size > 0, "batch_size must be positive");
  if (monitor.max_iter() == 0) return StopReason::max_iter;
  const Index n_rows = objective.n_rows();
  std::vector<Index> order(n_rows);
  std::iota(order.begin(), order.end(), Index{0});
  Vector<T> gradient(monitor.weights().size());
  Random random(batching.seed);

  while (true) {
    for (Index i = n_rows - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
    Iteration epoch{0, 0};
    for (Index first = 0; first < n_rows; first += batching.batch_size) {
      const DenormalMode mode(DenormalMode::flush);
      const Index size = std::min(batching.batch_size, n_rows - first);
      const MiniBatch batch{std::span(order).subspan(first, size), random.bits(),
                            batching.is_shared, batching.dropout};
      const Value value =
          objective.evaluate_batch(as_span(rule.weights()), batch, as_span(gradient));
      if (!std::isfinite(value.total())) return StopReason::diverged;
      epoch.error += value.error;
      epoch.penalty += value.penalty;
      rule.step(gradient, 1 / (static_cast<double>(size) * batching.mean_sample_weight));
    }
    if (!rule.result().allFinite()) return StopReason::diverged;
    as_vector(monitor.weights()) = rule.result();
    if (const auto reason = monitor.record(epoch)) return *reason;
  }
}

}  // namespace mixlet
