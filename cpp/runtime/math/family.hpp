#pragma once

#include <cmath>
#include <limits>

namespace mixlet {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

enum class Kernel { normal, student_t, von_mises, negative_binomial };

// The kind of component that one target has. Components live on the "working scale" u, which is y
// or log(y + shift).
struct Family {
  static constexpr int n_options = 8;

  // In the order of the members.
  explicit Family(const double* options)
      : kernel(static_cast<Kernel>(options[0])),
        is_log(options[1] != 0),
        least(options[2]),
        most(options[3]),
        is_clipped(options[4] != 0),
        step(options[5]),
        origin(options[6]),
        shift(options[7]),
        low(is_log ? std::log(least + shift) : least),
        high(is_log ? std::log(most + shift) : most) {}

  Kernel kernel;
  bool is_log;
  double least, most;   // the support, in y's units
  bool is_clipped;      // whether the mass beyond each end lies on it; otherwise it is cut off
  double step, origin;  // unless the step is 0, y is rounded to the origin plus whole steps
  double shift;
  double low, high;  // the support, on the working scale

  bool is_periodic() const { return kernel == Kernel::von_mises; }
  bool is_count() const { return kernel == Kernel::negative_binomial; }
  bool is_discrete() const { return step > 0; }
  bool has_atoms_on_ends() const { return is_clipped && !is_discrete(); }
  bool is_truncated() const { return !is_clipped && (low > -infinity || high < infinity); }
  // On the working scale.
  bool is_normal() const { return kernel == Kernel::normal && !is_clipped && !is_truncated(); }
  double period() const { return high - low; }
};

}  // namespace mixlet
