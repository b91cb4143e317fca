// A batch of mixtures, borrowed from the caller.
#pragma once

#include <array>
#include <vector>

#include "runtime/index.hpp"
#include "runtime/math/family.hpp"

namespace mixlet {

// An array of doubles. Strides count elements, and are zero along an axis that is broadcast.
template <int Rank>
struct ArrayView {
  const double* data = nullptr;
  std::array<Index, Rank> shape{}, strides{};

  template <class... Indices>
  const double& operator()(Indices... indices) const {
    static_assert(sizeof...(indices) == Rank);
    Index offset = 0, axis = 0;
    ((offset += indices * strides[axis++]), ...);
    return data[offset];
  }
};

struct Batch {
  ArrayView<2> weights;  // (n, K), each row summing to one
  ArrayView<3> means;    // (n, K, L)
  ArrayView<3> scales;   // (n, K, L), those of each target on its own
  ArrayView<3> dof;      // (n, K, L), or empty if no target is Student-t
  // Empty, or for correlated normals (n, K, L, L): lower triangular, with F'F the precision.
  ArrayView<4> factors;
  std::vector<Family> families;  // (L)

  Index n_rows() const { return means.shape[0]; }
  Index n_components() const { return means.shape[1]; }
  Index n_targets() const { return means.shape[2]; }
  bool is_correlated() const { return factors.data != nullptr; }
};

}  // namespace mixlet
