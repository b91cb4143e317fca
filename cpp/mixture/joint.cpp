#include "mixture/joint.hpp"

#include "mixture/queries.hpp"
#include "runtime/math/normal.hpp"

namespace mixlet {

Joint::Joint(const Batch& batch, bool with_correlations)
    : K(batch.n_components()),
      L(batch.n_targets()),
      is_correlated(with_correlations && batch.is_correlated()),
      batch_(batch),
      shares_(K),
      log_heights_(K),
      means_(is_correlated ? K * L : 0),
      factors_(is_correlated ? K * L * L : 0) {
  for (Index l = 0; l < L; ++l) marginals_.push_back(Marginal::make(batch, l));
}

void Joint::load(const LaneIndices& rows) {
  for (const auto& marginal : marginals_) marginal->load(rows);
  for (Index k = 0; is_correlated && k < K; ++k) {
    log_heights_[k] = log(marginal(0).weight(k)) - L * half_log_two_pi;
    for (Index i = 0; i < L; ++i) {
      means_[k * L + i] = by_lane([&](Index lane) { return batch_.means(rows[lane], k, i); });
      for (Index j = 0; j <= i; ++j) {
        factors_[(k * L + i) * L + j] =
            by_lane([&](Index lane) { return batch_.factors(rows[lane], k, i, j); });
      }
      log_heights_[k] += log(factor(k, i, i));
    }
  }
}

Lanes Joint::log_density(const Lanes* u) {
  Lanes* const logs = shares_.data();
  if (is_correlated) {
    for (Index k = 0; k < K; ++k) {
      logs[k] = log_heights_[k];
      for (Index i = 0; i < L; ++i) {
        Lanes z = 0.0;
        for (Index j = 0; j <= i; ++j) z += factor(k, i, j) * (u[j] - mean(k, j));
        logs[k] -= 0.5 * z * z + (batch_.families[i].is_log ? u[i] : 0.0);
      }
    }
  } else {
    std::fill_n(logs, K, Lanes(0.0));
    for (Index l = 0; l < L; ++l) marginal(l).add_log_densities(u[l], l == 0, logs);
  }
  return normalise_logs(logs, K);
}

namespace {

// Calls use(cells, log-densities) for each of a chunk's points.
void for_each_density(const Batch& batch, const ArrayView<3>& points, const Chunk& chunk,
                      FunctionRef<void(const Cells&, const Lanes&)> use) {
  Joint joint(batch);
  const Scratch<Lanes> u(joint.L);
  const auto load = [&](const LaneIndices& rows) { joint.load(rows); };
  for_each_cell(chunk, points.shape[1], load, [&](const Cells& cells) {
    Lanes is_outside = 0.0;
    for (Index l = 0; l < joint.L; ++l) {
      const Lanes y = cells.read(points, l);
      u[l] = joint.marginal(l).to_working(y);
      is_outside = is_outside | joint.marginal(l).is_outside(y);
    }
    use(cells, select(is_outside, -infinity, joint.log_density(u.data())));
  });
}

}  // namespace

void density(const Batch& batch, const ArrayView<3>& points, bool as_log, double* result,
             int n_threads) {
  const Index m = points.shape[1];
  for_each_chunk(chunks_of(batch, m), n_threads, [&](Chunk chunk) {
    for_each_density(batch, points, chunk, [&](const Cells& cells, const Lanes& logs) {
      cells.write(as_log ? logs : exp(logs), result, m, 1);
    });
  });
}

void log_likelihood(const Batch& batch, const ArrayView<3>& lower, const ArrayView<3>& upper,
                    double* result, int n_threads) {
  const Index m = lower.shape[1], K = batch.n_components();
  for_each_chunk(chunks_of(batch, 4 * m), n_threads, [&](Chunk chunk) {
    Joint joint(batch);
    const Scratch<Lanes> logs(K), densities(K);
    const auto load = [&](const LaneIndices& rows) { joint.load(rows); };
    for_each_cell(chunk, m, load, [&](const Cells& cells) {
      for (Index k = 0; k < K; ++k) logs[k] = log(joint.marginal(0).weight(k));
      for (Index l = 0; l < joint.L; ++l) {
        Marginal& target = joint.marginal(l);
        const Lanes a = cells.read(lower, l), b = cells.read(upper, l);
        if (any(a < b)) target.add_log_masses(target.to_working(a, b), a < b, logs.data());
        if (!any(a == b)) continue;
        std::fill_n(densities.data(), K, Lanes(0.0));
        target.add_log_densities(target.to_working(a), false, densities.data());
        const Lanes is_outside = target.is_outside(a);
        for (Index k = 0; k < K; ++k)
          logs[k] += (a == b) & select(is_outside, -infinity, densities[k]);
      }
      cells.write(normalise_logs(logs.data(), K), result, m, 1);
    });
  });
}

void total_density(const Batch& batch, const ArrayView<3>& points, const ArrayView<1>& row_weights,
                   double* result, int n_threads) {
  const Index m = points.shape[1], width = round_up(m, n_lanes);
  const Scratch<double> total(width);
  const auto add_chunk = [&](Chunk chunk, double* sums) {
    std::fill_n(sums, width, 0.0);
    for_each_density(batch, points, chunk, [&](const Cells& cells, const Lanes& logs) {
      const LaneValues densities = values_of(exp(logs));
      for (Index i = 0; i < cells.count; ++i)
        sums[cells.points[i]] += row_weights(cells.rows[i]) * densities[i];
    });
    return 0.0;
  };
  sum_over_chunks<double>(chunks_of(batch, m, 8 * width), n_threads, width, total.data(),
                          add_chunk);
  std::copy_n(total.data(), m, result);
}

}  // namespace mixlet
