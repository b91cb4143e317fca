// A module that runs on any CPU, and says which of the others can be imported.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "runtime/cpu.hpp"

PYBIND11_MODULE(_cpu, module) {
  module.def("runnable_instruction_sets", &mixlet::runnable_instruction_sets);
}
