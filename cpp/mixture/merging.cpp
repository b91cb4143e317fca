// Which components to merge: again and again, the pair whose merger loses the least by a bound on
// the Kullback-Leibler divergence (Runnalls, 2007). Each counts as a Gaussian of independent
// targets.
#include <numeric>

#include "mixture/lanes.hpp"
#include "mixture/queries.hpp"

namespace mixlet {
namespace {

class Merger {
  using V = Pack<double>;

 public:
  explicit Merger(const Batch& batch)
      : batch_(batch),
        K(batch.n_components()),
        L(batch.n_targets()),
        stride_(round_up(K, V::size)),
        weights_(stride_),
        entropies_(stride_),
        closed_(stride_),
        costs_(stride_),
        means_(L * stride_),
        variances_(L * stride_),
        nearest_(K) {}

  void operator()(Index row, Index n_kept, double* labels) {
    for (Index k = 0; k < stride_; ++k) {
      const Index from = std::min(k, K - 1);
      weights_[k] = batch_.weights(row, from) + 1e-100;
      closed_[k] = k < K ? 0 : infinity;
      for (Index l = 0; l < L; ++l) {
        means_[l * stride_ + k] = batch_.means(row, from, l);
        variances_[l * stride_ + k] = square(batch_.scales(row, from, l));
      }
      measure(k);
    }
    std::iota(labels, labels + K, 0.0);
    for (Index k = 0; k < K; ++k) find_nearest(k);
    for (Index n_left = K; n_left > n_kept; --n_left) {
      Index i = cheapest();
      // A cost may be out of date. It is checked only once it is the least.
      for (Index tries = 0; tries < K && nearest_[i].is_stale; ++tries, i = cheapest())
        find_nearest(i);
      if (nearest_[i].is_stale) find_nearest(i);
      const Index j = nearest_[i].other;
      merge(i, j);
      std::replace(labels, labels + K, static_cast<double>(j), static_cast<double>(i));
      for (Pair& pair : nearest_) pair.is_stale |= pair.other == i || pair.other == j;
      find_nearest(i);
    }
    for (Index k = 0, n_open = 0; k < K; ++k) costs_[k] = closed_[k] == 0 ? n_open++ : 0;
    for (Index k = 0; k < K; ++k) labels[k] = costs_[static_cast<Index>(labels[k])];
  }

 private:
  struct Pair {
    double cost;
    Index other;
    bool is_stale;
  };

  Index cheapest() const {
    return std::ranges::min_element(nearest_, {}, &Pair::cost) - nearest_.begin();
  }

  void measure(Index k) {
    entropies_[k] = 0;
    for (Index l = 0; l < L; ++l)
      entropies_[k] += weights_[k] * std::log(variances_[l * stride_ + k]);
  }

  template <class T>
  static T pooled(const T& share, const T& variance, const T& other_variance, const T& distance) {
    return variance + share * (other_variance - variance + (1.0 - share) * distance * distance);
  }

  void find_nearest(Index i) {
    for (Index j = 0; j < stride_; j += V::size) {
      const V other = V::load(&weights_[j]), total = other + weights_[i], share = other / total;
      V logs = 0.0;
      for (Index at = 0; at < L * stride_; at += stride_) {
        logs += log(pooled<V>(share, variances_[at + i], V::load(&variances_[at + j]),
                              V::load(&means_[at + j]) - means_[at + i]));
      }
      const V cost = total * logs - V::load(&entropies_[j]) - entropies_[i];
      (select(abs(cost) < 1e300, cost, 1e300) + V::load(&closed_[j])).store(&costs_[j]);
    }
    costs_[i] = infinity;
    const auto least = std::ranges::min_element(costs_);
    nearest_[i] = {*least, least - costs_.begin(), false};
  }

  void merge(Index i, Index j) {
    const double share = weights_[j] / (weights_[i] += weights_[j]);
    for (Index at = 0; at < L * stride_; at += stride_) {
      const double distance = means_[at + j] - means_[at + i];
      variances_[at + i] = pooled(share, variances_[at + i], variances_[at + j], distance);
      means_[at + i] += share * distance;
    }
    measure(i);
    closed_[j] = nearest_[j].cost = infinity;
  }

  const Batch& batch_;
  Index K, L, stride_;
  std::vector<double> weights_, entropies_, closed_, costs_, means_, variances_;
  std::vector<Pair> nearest_;
};

}  // namespace

void group_components(const Batch& batch, Index n_kept, double* result, int n_threads) {
  for_each_chunk(chunks_of(batch, batch.n_components()), n_threads, [&](Chunk chunk) {
    Merger merger(batch);
    for (Index row = chunk.begin; row < chunk.end; ++row) {
      check_interrupt();
      merger(row, n_kept, result + row * batch.n_components());
    }
  });
}

}  // namespace mixlet
