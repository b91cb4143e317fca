// The queries that each target answers on its own.
#include "mixture/lattice.hpp"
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

Lanes answer(Marginal& mixture, Query query, const Lanes& value, const Lanes& upper_value) {
  const bool is_gaussian = mixture.family().is_normal() && !mixture.family().is_log;
  switch (query) {
    case Query::cdf:
      return mixture.tail(mixture.up_to(value), 1.0).mass;
    case Query::below:
      return mixture.tail(mixture.before(value), 1.0).mass;
    case Query::sf:
      return mixture.tail(mixture.up_to(value), -1.0).mass;
    case Query::quantile:
      return mixture.from_working(working_quantile(mixture, value));
    case Query::crps:
      return is_gaussian ? gaussian_crps(mixture, value) : integrated_crps(mixture, value);
    case Query::excess_above:
    case Query::excess_below: {
      const double side = query == Query::excess_below ? 1 : -1;
      return is_gaussian ? gaussian_excess(mixture, value, side)
                         : integrated_excess(mixture, value, side);
    }
    case Query::mass:
      break;
  }
  const auto [low, high] = mixture.to_working(value, upper_value);
  return mixture.mass(low, high);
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
      const auto mixture = Marginal::make(batch, l);
      // The order of angles starts opposite the mean. So each row is turned until that is the seam.
      const Family& family = mixture->family();
      const bool is_turned = family.is_periodic() && query != Query::mass && query != Query::crps;
      const bool is_tabled = family.is_discrete() && query == Query::quantile && m >= 16;
      Lanes turn = 0.0;
      CdfTable table;
      const auto load = [&](const LaneIndices& rows) {
        mixture->load(rows);
        if (is_tabled) table.fill(*mixture, std::min<Index>(m, 512));
        if (!is_turned) return;
        turn = family.low + family.period() / 2 - circular_moments(*mixture).mean;
        mixture->rotate(turn);
      };
      for_each_cell(chunk, m, load, [&](const Cells& cells) {
        Lanes given = cells.read(values, l);
        if (is_turned && query != Query::quantile) given = mixture->inside(given + turn);
        Lanes answers = is_tabled ? mixture->from_working(table.quantile(*mixture, given))
                                  : answer(*mixture, query, given, cells.read(upper_values, l));
        if (is_turned && query == Query::quantile) answers = mixture->inside(answers - turn);
        cells.write(answers, result + l, m * L, L);
      });
    }
  });
}

}  // namespace mixlet
