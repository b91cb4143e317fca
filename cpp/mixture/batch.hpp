// A batch of mixtures, borrowed from the caller.
#pragma once

#include <array>
#include <limits>
#include <vector>

#include "runtime/index.hpp"

namespace mixlet {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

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

enum class Kernel { normal, student_t, von_mises };

// The kind of component that one target has. Components live on the "working scale" u, which is y
// or log y.
struct Family {
  Kernel kernel = Kernel::normal;
  bool is_log = false;
  double low = -infinity, high = infinity;  // the support, on the working scale

  bool is_periodic() const { return kernel == Kernel::von_mises; }
  bool is_bounded() const { return low > -infinity || high < infinity; }
  bool is_gaussian() const { return kernel == Kernel::normal && !is_log && !is_bounded(); }
  double period() const { return high - low; }
};

struct Batch {
  ArrayView<2> weights;  // (n, K), each row summing to one
  ArrayView<3> means;    // (n, K, L)
  ArrayView<3> scales;   // (n, K, L), those of each target on its own
  // Empty, or for correlated Gaussians (n, K, L, L): lower triangular, with F'F the precision.
  ArrayView<4> factors;
  std::vector<Family> families;  // (L)

  Index n_rows() const { return means.shape[0]; }
  Index n_components() const { return means.shape[1]; }
  Index n_targets() const { return means.shape[2]; }
  bool is_correlated() const { return factors.data != nullptr; }
};

}  // namespace mixlet
