// The queries that only a Gaussian mixture has in closed form, as integrals of the CDF.
//
// A CDF costs up to fifty times as much as a density. So each integral starts from one exact value
// of the CDF, and gets the others by integrating the density along with it. That is Gauss
// collocation, which has the order of Gauss-Legendre quadrature itself.
#pragma once

#include "mixture/marginal.hpp"

namespace mixlet {

Lanes integrated_crps(Marginal& mixture, const Lanes& y);

// E[max(side (y - Y), 0)]
Lanes integrated_excess(Marginal& mixture, const Lanes& y, double side);

}  // namespace mixlet
