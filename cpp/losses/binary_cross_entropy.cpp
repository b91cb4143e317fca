// Independent yes-or-no targets (PRML 5.23), from raw scores so that nothing saturates.
#include "losses/formula.hpp"

namespace mixlet {
namespace {

class BinaryCrossEntropy {
 public:
  explicit BinaryCrossEntropy(const LossSpec& spec) : n_targets_(spec.count("n_targets")) {}

  LossShape shape() const {
    return {.n_outputs = n_targets_,
            .target_width = n_targets_,
            .domain = {.low = 0, .high = 1, .description = "numbers from 0 to 1"}};
  }

  template <class V>
  V error(const Row<V>& row) const {
    V sum = 0.0;
    for (Index k = 0; k < n_targets_; ++k) {
      // Seen from the likelier answer, whose probability is 1 / (1 + odds), nothing cancels.
      const V score = row.outputs[k];
      const auto says_yes = score > 0.0;
      const auto sign = select(says_yes, 1.0, -1.0);
      const auto other_target = select(says_yes, 1.0 - row.targets[k], row.targets[k]);
      const V margin = sign * score;
      const V odds = exp(-margin);
      sum += log1p(odds) + other_target * margin;
      row.deltas[k] = sign * (other_target - odds / (1.0 + odds));
    }
    return sum;
  }

  template <class V>
  void activate(V* outputs) const {
    for (Index k = 0; k < n_targets_; ++k) outputs[k] = sigmoid(outputs[k]);
  }

 private:
  Index n_targets_;
};

const bool registered = register_loss<BinaryCrossEntropy>("BinaryCrossEntropy");

}  // namespace
}  // namespace mixlet
