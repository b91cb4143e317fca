// Half the sum of squares (PRML 5.11).
#include "losses/formula.hpp"

namespace mixlet {
namespace {

class SquaredError {
 public:
  explicit SquaredError(const LossSpec& spec) : n_targets_(spec.count("n_targets")) {}

  LossShape shape() const { return {.n_outputs = n_targets_, .target_width = n_targets_}; }

  template <class V>
  V error(const Row<V>& row) const {
    V sum = 0.0;
    for (Index k = 0; k < n_targets_; ++k) {
      row.deltas[k] = row.outputs[k] - row.targets[k];
      sum += square(row.deltas[k]);
    }
    return 0.5 * sum;
  }

  template <class V>
  void activate(V*) const {}

 private:
  Index n_targets_;
};

const bool registered = register_loss<SquaredError>("SquaredError");

}  // namespace
}  // namespace mixlet
