#pragma once

#include "mixture/queries.hpp"

namespace mixlet {

// modes() for several targets.
Ragged joint_modes(const Batch& batch, double min_prominence, Index max_modes, int n_threads);

}  // namespace mixlet
