// Adam (Kingma and Ba, 2015) with decoupled weight decay (Loshchilov and Hutter, 2019).
#pragma once

#include <vector>

#include "solvers/batching.hpp"
#include "solvers/monitor.hpp"
#include "solvers/objective.hpp"

namespace mixlet {

struct AdamOptions {
  Batching batching;
  double learning_rate;
  double warmup;  // the fraction of all steps over which the rate rises from zero
  bool cosine;    // whether the rate then falls to zero along half a cosine
  double decoupled_decay;
  std::vector<Index> undecayed;  // weights that the decay leaves alone
  double clip_norm;              // the longest mean gradient; may be infinite
  double averaging;  // the memory of the running average of the weights; 0 keeps only the last
  double beta2 = 0.999;
  Index n_sparse = 0;  // the first weights, whose absolute values are penalised
  double lasso = 0;    // by this, beside the mean error
};

template <class T>
StopReason minimize(const AdamOptions& options, RowObjective<T>& objective, Monitor<T>& monitor);

}  // namespace mixlet
