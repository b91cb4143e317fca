#pragma once

#include <limits>

namespace mixlet {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

enum class Kernel { normal, student_t, von_mises };

// The kind of component that one target has. Components live on the "working scale" u, which is y
// or log y.
struct Family {
  Kernel kernel = Kernel::normal;
  bool is_log = false;
  double low = -infinity, high = infinity;  // the support, on the working scale

  bool is_periodic() const { return kernel == Kernel::von_mises; }
  bool is_bounded() const { return low > -infinity || high < infinity; }
  // On the working scale.
  bool is_normal() const { return kernel == Kernel::normal && !is_bounded(); }
  double period() const { return high - low; }
};

}  // namespace mixlet
