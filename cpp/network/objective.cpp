#include "network/objective.hpp"

#include "runtime/math/vector.hpp"
#include "runtime/require.hpp"

namespace mixlet {

template <class T>
NetworkObjective<T>::NetworkObjective(const Engine<T>& engine, const Dataset& data,
                                      std::span<const T> penalties, int n_threads)
    : engine_(engine), data_(data), penalties_(penalties), n_threads_(n_threads) {
  require(data.inputs.size() > 0, "there are no rows");
  if (!penalties.empty()) engine.check(penalties);
}

template <class T>
Value NetworkObjective<T>::evaluate(std::span<const T> weights, std::span<T> gradient) {
  return evaluate(weights, Selection{n_rows()}, gradient);
}

template <class T>
Value NetworkObjective<T>::evaluate_batch(std::span<const T> weights, const MiniBatch& batch,
                                          std::span<T> gradient) {
  const Selection rows{std::ssize(batch.rows), batch.rows.data(), batch.seed, batch.is_shared,
                       batch.dropout};
  return evaluate(weights, rows, gradient);
}

template <class T>
Value NetworkObjective<T>::evaluate(std::span<const T> weights, const Selection& rows,
                                    std::span<T> gradient) const {
  const double error = engine_.error(weights, data_, rows, gradient, n_threads_);
  if (penalties_.empty()) return {error, 0};

  const double share = static_cast<double>(rows.count) / static_cast<double>(n_rows());
  const auto w = as_vector(weights);
  const auto pull = as_vector(penalties_).cwiseProduct(w);
  if (!gradient.empty()) as_vector(gradient) += static_cast<T>(share) * pull;
  return {error, share * pull.dot(w) / 2};
}

template class NetworkObjective<float>;
template class NetworkObjective<double>;

}  // namespace mixlet
