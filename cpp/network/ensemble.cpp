#include "network/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

void widen_scales(const Leverage& leverage, const Block& block, Index n_outputs, double* outputs) {
  const Index n_terms = n_outputs_of(leverage.network);
  const Scratch<double> terms(block.count * n_terms);
  predict(leverage.network, block, terms.data());
  for (Index r = 0; r < block.count; ++r) {
    const double* u = &terms[r * n_terms];
    const double widening = std::sqrt(std::transform_reduce(u, u + n_terms, u, 1.0));
    double* const scales = outputs + r * n_outputs + leverage.first_scale;
    for (Index i = 0; i < std::ssize(leverage.ceilings); ++i) {
      scales[i] = std::min(scales[i] * widening, leverage.ceilings[i]);
    }
  }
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

}  // namespace mixlet
