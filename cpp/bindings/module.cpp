// Compiled once for each instruction set, under the name MIXLET_MODULE.
#include "bindings/bindings.hpp"
#include "runtime/build.hpp"

PYBIND11_MODULE(MIXLET_MODULE, module) {
  mixlet::bindings::bind_solvers(module);
  mixlet::bindings::bind_network(module);
  mixlet::bindings::bind_mixture(module);
  mixlet::bindings::bind_factors(module);
  module.def("describe_build", &mixlet::describe_build);
}
