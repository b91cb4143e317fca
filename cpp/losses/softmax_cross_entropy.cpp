// One class out of several (PRML 5.24), from raw scores and integer labels.
#include <string>

#include "losses/formula.hpp"
#include "losses/softmax.hpp"

namespace mixlet {
namespace {

class SoftmaxCrossEntropy {
 public:
  explicit SoftmaxCrossEntropy(const LossSpec& spec) : n_classes_(spec.count("n_classes")) {}

  LossShape shape() const {
    return {.n_outputs = n_classes_,
            .target_width = 1,
            .domain = {.low = 0,
                       .high = static_cast<double>(n_classes_ - 1),
                       .whole_numbers = true,
                       .description = "class labels from 0 to " + std::to_string(n_classes_ - 1)}};
  }

  template <class V>
  V error(const Row<V>& row) const {
    const auto [shift, sum] = softmax(row.outputs, n_classes_, row.deltas);
    V true_score = 0.0;
    for (Index k = 0; k < n_classes_; ++k) {
      const auto is_label = row.targets[0] == static_cast<double>(k);
      true_score = select(is_label, row.outputs[k], true_score);
      row.deltas[k] -= select(is_label, 1.0, 0.0);
    }
    return (shift - true_score) + log(sum);
  }

  template <class V>
  void activate(V* outputs) const {
    softmax(outputs, n_classes_, outputs);
  }

 private:
  Index n_classes_;
};

const bool registered = register_loss<SoftmaxCrossEntropy>("SoftmaxCrossEntropy");

}  // namespace
}  // namespace mixlet
