#pragma once

#include <cstdint>

#include "runtime/index.hpp"

namespace mixlet {

// How a stochastic solver goes through the rows.
struct Batching {
  Index batch_size;
  std::uint64_t seed;
  double mean_sample_weight;  // dividing by it makes the steps independent of the weights' scale
  bool is_shared;             // as in MiniBatch
  double dropout = 0;
};

}  // namespace mixlet
