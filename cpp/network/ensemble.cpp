#include "network/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/tangent_passes.hpp"
#include "network/tile.hpp"
#include "runtime/chunks.hpp"
#include "runtime/require.hpp"

namespace mixlet {
namespace {

Index n_outputs_of(const AnyFitted& network) {
  return std::visit([](const auto& fitted) { return fitted.engine->plan().n_outputs(); }, network);
}

// Some of a member's rows.
struct Block {
  const RowSource& inputs;
  Index first, count;
};

void predict(const AnyFitted& network, const Block& block, double* result) {
  const auto run = [&]<class T>(const Fitted<T>& fitted) {
    const Index size = block.count * n_outputs_of(network);
    const Scratch<T> outputs(size);
    fitted.engine->forward_chunk(fitted.packed_weights, block.inputs, true, block.first,
                                 block.first + block.count, outputs.data());
    std::copy_n(outputs.data(), size, result);
  };
  std::visit(run, network);
}

double widening_of(const double* u, Index n_terms) {
  return std::sqrt(std::transform_reduce(u, u + n_terms, u, 1.0));
}

void widen_scales(const Leverage& leverage, const Block& block, Index n_outputs, double* outputs) {
  const Index n_terms = n_outputs_of(leverage.network);
  const Scratch<double> terms(block.count * n_terms);
  predict(leverage.network, block, terms.data());
  for (Index r = 0; r < block.count; ++r) {
    const double widening = widening_of(&terms[r * n_terms], n_terms);
    double* const scales = outputs + r * n_outputs + leverage.first_scale;
    for (Index i = 0; i < std::ssize(leverage.ceilings); ++i) {
      scales[i] = std::min(scales[i] * widening, leverage.ceilings[i]);
    }
  }
}

// Adds to the columns' lines. `seed` writes the derivatives by each of the network's predictions.
void backpropagate(const AnyFitted& network, const Block& block, double* columns,
                   FunctionRef<void(Index output, double* line)> seed) {
  const auto& engine = std::get<Fitted<double>>(network).engine;
  const auto& weights = std::get<Fitted<double>>(network).packed_weights;
  const Plan& plan = engine->plan();
  engine->check(block.inputs);
  require(std::ssize(weights) == plan.n_packed, "the weights do not suit the engine");
  TangentPasses<double> passes(plan, weights.data());
  passes.forward(block.inputs, {block.inputs.size()}, block.first, block.count);
  passes.differentiate([&](double* deltas) {
    for (Index k = 0; k < plan.n_outputs(); ++k)
      seed(k, deltas + plan.output_lines[k] * tile_stride<double>);
    engine->loss().pull_back(
        {block.count, tile_stride<double>, plan.output_lines.data(), passes.values()}, deltas);
  });
  block.inputs.pull_back(block.first, block.count, passes.deltas(), columns);
}

// Turns (rows, n_outputs) derivatives by the widened scales into those by the network's own, and
// passes the rest back through the leverage.
void backpropagate(const Member& member, const Block& block, double* seeds, double* columns) {
  const Leverage& leverage = *member.leverage;
  const Index n_terms = n_outputs_of(leverage.network), n_outputs = n_outputs_of(member.network);
  const Scratch<double> terms(block.count * n_terms), outputs(block.count * n_outputs);
  predict(leverage.network, block, terms.data());
  predict(member.network, block, outputs.data());
  for (Index r = 0; r < block.count; ++r) {
    double* const u = &terms[r * n_terms];
    const double widening = widening_of(u, n_terms);
    double by_widening = 0;
    for (Index i = 0; i < std::ssize(leverage.ceilings); ++i) {
      const Index at = r * n_outputs + leverage.first_scale + i;
      const double seed = outputs[at] * widening < leverage.ceilings[i] ? seeds[at] : 0;
      by_widening += seed * outputs[at];
      seeds[at] = seed * widening;
    }
    for (Index j = 0; j < n_terms; ++j) u[j] *= by_widening / widening;
  }
  backpropagate(leverage.network, block, columns, [&](Index j, double* line) {
    for (Index r = 0; r < block.count; ++r) line[r] = terms[r * n_terms + j];
  });
}

}  // namespace

Ensemble::Ensemble(std::span<const Member> members) : members_(members) {
  require(!members.empty(), "an ensemble needs a member");
  n_outputs_ = n_outputs_of(members[0].network);
  for (const Member& member : members) {
    require(member.inputs.size() == n_rows() && n_outputs_of(member.network) == n_outputs_,
            "the members do not fit together");
    if (const auto& leverage = member.leverage) {
      require(0 <= leverage->first_scale &&
                  leverage->first_scale <= n_outputs_ - std::ssize(leverage->ceilings),
              "the scales do not fit the outputs");
    }
    work_per_row_ += std::visit([](const auto& fitted) { return fitted.engine->work_per_row(); },
                                member.network);
  }
}

template <class Use>
void Ensemble::for_each_block(int n_threads, const Use& use) const {
  for_each_chunk({n_rows(), tile_rows, work_per_row_}, n_threads, [&](Chunk chunk) {
    const Scratch<double> predictions(tile_rows * n_outputs_);
    chunk.for_each_tile([&](Index first, Index count) {
      for (Index m = 0; m < std::ssize(members_); ++m) {
        const Member& member = members_[m];
        const Block block{member.inputs, first, count};
        predict(member.network, block, predictions.data());
        if (member.leverage) widen_scales(*member.leverage, block, n_outputs_, predictions.data());
        use(m, first, count, predictions.data());
      }
    });
  });
}

void Ensemble::average(double* result, int n_threads) const {
  for_each_block(n_threads, [&](Index m, Index first, Index count, double* predictions) {
    double* const sums = result + first * n_outputs_;
    const double weight = members_[m].weight;
    for (Index i = 0; i < count * n_outputs_; ++i) {
      sums[i] = (m > 0 ? sums[i] : 0) + weight * predictions[i];
    }
  });
}

void Ensemble::join(std::span<const double> factors, std::span<const double> shifts, double* result,
                    int n_threads) const {
  const Index n_groups = std::ssize(factors), M = std::ssize(members_);
  require(n_groups > 0 && n_outputs_ % n_groups == 0 && std::ssize(shifts) == n_groups,
          "the groups do not fit the outputs");
  const Index K = n_outputs_ / n_groups;
  for_each_block(n_threads, [&](Index m, Index first, Index count, double* group) {
    for (Index row = first; row < first + count; ++row) {
      // A float network's weights sum to one only roughly.
      const double share = members_[m].weight / std::accumulate(group, group + K, 0.0);
      for (Index g = 0; g < n_groups; ++g, group += K) {
        const double factor = factors[g] * (g == 0 ? share : 1), shift = shifts[g];
        double* const cells = result + ((row * n_groups + g) * M + m) * K;
        for (Index k = 0; k < K; ++k) cells[k] = factor * group[k] + shift;
      }
    }
  });
}

void Ensemble::pull_back(const double* derivatives, std::span<const double> factors, double* result,
                         int n_threads) const {
  constexpr Index stride = tile_stride<double>;
  const Index n_groups = std::ssize(factors), M = std::ssize(members_), width = n_columns();
  require(n_groups > 0 && n_outputs_ % n_groups == 0, "the groups do not fit the outputs");
  for (const Member& member : members_) {
    require(member.inputs.matrix.n_columns == width && !member.inputs.features.empty(),
            "the members do not read the same columns");
  }
  const Index K = n_outputs_ / n_groups;
  for_each_chunk({n_rows(), tile_rows, 2 * work_per_row_}, n_threads, [&](Chunk chunk) {
    const Scratch<double> columns(width * stride), seeds(tile_rows * n_outputs_);
    chunk.for_each_tile([&](Index first, Index count) {
      std::fill_n(columns.data(), width * stride, 0.0);
      for (Index m = 0; m < M; ++m) {
        const Member& member = members_[m];
        for (Index g = 0; g < n_groups; ++g) {
          const double factor = factors[g] * (g == 0 ? member.weight : 1);
          for (Index r = 0; r < count; ++r) {
            const double* const cells = derivatives + ((g * n_rows() + first + r) * M + m) * K;
            for (Index k = 0; k < K; ++k) seeds[r * n_outputs_ + g * K + k] = factor * cells[k];
          }
        }
        const Block block{member.inputs, first, count};
        if (member.leverage) backpropagate(member, block, seeds.data(), columns.data());
        backpropagate(member.network, block, columns.data(), [&](Index k, double* line) {
          for (Index r = 0; r < count; ++r) line[r] = seeds[r * n_outputs_ + k];
        });
      }
      for (Index r = 0; r < count; ++r) {
        for (Index j = 0; j < width; ++j) result[(first + r) * width + j] = columns[j * stride + r];
      }
    });
  });
}

}  // namespace mixlet
