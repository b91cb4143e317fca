#include <algorithm>
#include <limits>

#include "mixture/batch.hpp"
#include "network/chunks.hpp"
#include "runtime/exponential.hpp"

namespace mixlet {

void log_density(const Batch& batch, const ArrayView<3>& points, double* result, int n_threads) {
  using V = Pack<double>;
  const Index K = batch.n_components(), L = batch.n_targets(), m = points.shape[1];
  for_each_chunk(batch.n_rows(), 30 * K * L * m, n_threads, [&](Chunk chunk) {
    const Scratch<V> log_heights(K), terms(K), means(K * L), scales(K * L), point(L);
    for (Index first = chunk.begin; first < chunk.end; first += V::size) {
      check_interrupt();
      const Index count = std::min(V::size, chunk.end - first);
      double lanes[V::size];
      const auto gather = [&](const auto& array, auto... indices) {
        for (Index i = 0; i < V::size; ++i)
          lanes[i] = array(first + std::min(i, count - 1), indices...);
        return V::load(lanes);
      };
      for (Index k = 0; k < K; ++k) {
        log_heights[k] = log(gather(batch.weights, k)) - L * half_log_two_pi;
        for (Index l = 0; l < L; ++l) {
          means[k * L + l] = gather(batch.means, k, l);
          log_heights[k] -= log(scales[k * L + l] = gather(batch.scales, k, l));
        }
      }
      for (Index j = 0; j < m; ++j) {
        for (Index l = 0; l < L; ++l) point[l] = gather(points, j, l);
        V largest = std::numeric_limits<double>::lowest(), sum = 0.0;
        for (Index k = 0; k < K; ++k) {
          terms[k] = log_heights[k];
          for (Index l = 0; l < L; ++l) {
            terms[k] -= 0.5 * square((point[l] - means[k * L + l]) / scales[k * L + l]);
          }
          largest = max(largest, terms[k]);
        }
        for (Index k = 0; k < K; ++k) sum += exp(terms[k] - largest);
        (largest + log(sum)).store(lanes);
        for (Index i = 0; i < count; ++i) result[(first + i) * m + j] = lanes[i];
      }
    }
  });
}

}  // namespace mixlet
