// The queries that only a Gaussian mixture has in closed form, as integrals of the CDF.
#pragma once

#include <memory>
#include <vector>

#include "mixture/landscape.hpp"

namespace mixlet {

class Quadrature {
 public:
  Quadrature(const Batch& batch, Index target) : mixture_(Marginal::make(batch, target)) {}

  void load(Index row);

  double crps(double y);
  // E[max(side (y - Y), 0)]
  double excess(double y, double side);

 private:
  // The integral by y of integrand(u) between two working positions.
  double integrate(double low, double high, FunctionRef<Lanes(const Lanes&)> integrand);
  // The integral of the tail on one side, or its square, from y to the end of the support.
  double integrate_tail(double y, double side, bool squared);

  std::unique_ptr<Marginal> mixture_;
  Ruler ruler_;
  std::vector<double> knots_;
};

}  // namespace mixlet
