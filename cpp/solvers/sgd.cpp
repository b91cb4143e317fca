#include "solvers/sgd.hpp"

#include "solvers/epochs.hpp"

namespace mixlet {
namespace {

template <class T>
class Sgd {
 public:
  Sgd(double learning_rate, std::span<T> start)
      : rate_(learning_rate), weights_(as_vector(start)) {}

  Vector<T>& weights() { return weights_; }
  const Vector<T>& result() const { return weights_; }

  void step(const Vector<T>& gradient, double factor) {
    weights_ -= static_cast<T>(rate_ * factor) * gradient;
  }

 private:
  double rate_;
  Vector<T> weights_;
};

}  // namespace

template <class T>
StopReason minimize(const SgdOptions& options, RowObjective<T>& objective, Monitor<T>& monitor) {
  Sgd<T> rule(options.learning_rate, monitor.weights());
  return run_epochs(options.batching, rule, objective, monitor);
}

template StopReason minimize(const SgdOptions&, RowObjective<float>&, Monitor<float>&);
template StopReason minimize(const SgdOptions&, RowObjective<double>&, Monitor<double>&);

}  // namespace mixlet
