// The queries that each target answers on its own.
#include "mixture/marginal.hpp"
#include "mixture/quadrature.hpp"
#include "mixture/queries.hpp"
#include "runtime/math/normal.hpp"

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
  const auto [low, high] = mixture.to_working(value, upper_value);
  return mixture.mass(low, high);
}

Lanes answer(Quadrature& quadrature, Query query, const Cells& cells, const Lanes& values) {
  LaneValues answers = values_of(values);
  for (Index i = 0; i < cells.count; ++i) {
    quadrature.load(cells.rows[i]);
    answers[i] = query == Query::crps
                     ? quadrature.crps(answers[i])
                     : quadrature.excess(answers[i], query == Query::excess_above ? -1 : 1);
  }
  return Lanes::load(answers.data());
}

}  // namespace

void answer(const Batch& batch, Query query, const ArrayView<3>& values,
            const ArrayView<3>& upper_values, double* result, int n_threads) {
  const Index m = values.shape[1], L = batch.n_targets();
  const bool is_integral =
      query == Query::crps || query == Query::excess_above || query == Query::excess_below;
  const Index effort = is_integral || query == Query::quantile ? 8 : 1;
  for_each_chunk(chunks_of(batch, m * effort), n_threads, [&](Chunk chunk) {
    for (Index l = 0; l < L; ++l) {
      const auto write = [&](const Cells& cells, const Lanes& answers) {
        cells.write(answers, result + l, m * L, L);
      };
      if (is_integral && (batch.families[l].is_log || !batch.families[l].is_normal())) {
        Quadrature quadrature(batch, l);
        for_each_cell(
            chunk, m, [](const LaneIndices&) {},
            [&](const Cells& cells) {
              write(cells, answer(quadrature, query, cells, cells.read(values, l)));
            });
        continue;
      }
      const auto mixture = Marginal::make(batch, l);
      const auto load = [&](const LaneIndices& rows) { mixture->load(rows); };
      for_each_cell(chunk, m, load, [&](const Cells& cells) {
        write(cells, answer(*mixture, query, cells.read(values, l), cells.read(upper_values, l)));
      });
    }
  });
}

}  // namespace mixlet
