// The queries that each target answers on its own.
#include "mixture/marginal.hpp"
#include "mixture/queries.hpp"
#include "runtime/normal.hpp"

namespace mixlet {
namespace {

// E[max(side (y - Y), 0)] for Gaussians.
Lanes gaussian_excess(const Marginal& mixture, const Lanes& y, double side) {
  Lanes sum = 0.0;
  for (Index k = 0; k < mixture.n_components(); ++k) {
    const auto [mean, scale] = mixture.bump(k);
    sum += mixture.weight(k) * scale * normal_excess(side * (mean - y) / scale);
  }
  return sum;
}

// E|X| for X ~ N(mean, scale^2).
MIXLET_INLINE Lanes mean_size(const Lanes& mean, const Lanes& scale) {
  return abs(mean) + 2.0 * scale * normal_excess(abs(mean) / scale);
}

// CRPS = E|Y - y| - E|Y - Y'| / 2 (Grimit, Gneiting, Berrocal and Johnson, 2006).
Lanes gaussian_crps(const Marginal& mixture, const Lanes& y) {
  const Index K = mixture.n_components();
  const Scratch<Bump> bumps(K);
  Lanes sum = 0.0;
  for (Index i = 0; i < K; ++i) {
    const auto [mean, scale] = bumps[i] = mixture.bump(i);
    Lanes pairs = mixture.weight(i) * scale * std::numbers::inv_sqrtpi;
    for (Index j = 0; j < i; ++j) {
      pairs += mixture.weight(j) *
               mean_size(mean - bumps[j].peak, sqrt(scale * scale + square(bumps[j].width)));
    }
    sum += (mixture.weight(i) > 0.0) & (mixture.weight(i) * (mean_size(y - mean, scale) - pairs));
  }
  return sum;
}

Lanes answer(const Marginal& mixture, Query query, const Lanes& value, const Lanes& upper_value) {
  switch (query) {
    case Query::cdf:
      return mixture.tail(mixture.to_working(value), 1.0).mass;
    case Query::sf:
      return mixture.tail(mixture.to_working(value), -1.0).mass;
    case Query::quantile:
      return mixture.from_working(working_quantile(mixture, value));
    case Query::crps:
      return gaussian_crps(mixture, value);
    case Query::excess_above:
      return gaussian_excess(mixture, value, -1);
    case Query::excess_below:
      return gaussian_excess(mixture, value, 1);
    case Query::mass:
      break;
  }
  return mixture.mass(mixture.to_working(value), mixture.to_working(upper_value));
}

}  // namespace

void answer(const Batch& batch, Query query, const ArrayView<3>& values,
            const ArrayView<3>& upper_values, double* result, int n_threads) {
  const Index m = values.shape[1], L = batch.n_targets();
  const Index effort = query == Query::quantile || query == Query::crps ? 8 : 1;
  for_each_chunk(chunks_of(batch, m * effort), n_threads, [&](Chunk chunk) {
    for (Index l = 0; l < L; ++l) {
      const auto mixture = Marginal::make(batch, l);
      const auto load = [&](const LaneIndices& rows) { mixture->load(rows); };
      for_each_cell(chunk, m, load, [&](const Cells& cells) {
        const Lanes answers =
            answer(*mixture, query, cells.read(values, l), cells.read(upper_values, l));
        cells.write(answers, result + l, m * L, L);
      });
    }
  });
}

}  // namespace mixlet
