// What the binding files share. They include no Eigen, so they are compiled once and linked into
// the module of every instruction set.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "mixture/batch.hpp"
#include "runtime/index.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/require.hpp"
#include "runtime/team.hpp"

namespace mixlet::bindings {

namespace py = pybind11;

void bind_network(py::module_& module);
void bind_solvers(py::module_& module);
void bind_mixture(py::module_& module);
void bind_factors(py::module_& module);

// An array that is not aligned, as one unpacked from a network message can be, is copied.
inline constexpr int aligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;

template <class T>
using Array = py::array_t<T, py::array::c_style | aligned>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> mutable_span_of(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

inline Index stride_in_elements(const py::array& array, Index axis) {
  return array.strides(axis) / array.itemsize();
}

inline void require_aligned(const py::array& array) {
  require(array.flags() & aligned, "an array is not aligned");
}

using Strided = py::array_t<double, aligned>;

template <int Rank>
ArrayView<Rank> view_of(const Strided& array) {
  require(array.ndim() == Rank, "an array has the wrong number of axes");
  ArrayView<Rank> view{array.data()};
  for (int axis = 0; axis < Rank; ++axis) {
    view.shape[axis] = array.shape(axis);
    view.strides[axis] = stride_in_elements(array, axis);
  }
  return view;
}

// Runs `work` without the GIL, taking it back now and then to raise KeyboardInterrupt and to call
// `on_poll`.
template <class Work>
auto without_gil(const Work& work, const std::function<void()>& on_poll = nullptr) {
  const py::gil_scoped_release released;
  const AtWork at_work;
  const InterruptScope signals([&] {
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (on_poll) on_poll();
  });
  return work();
}

// Returns a new array, which fill(data, n_threads) fills without the GIL.
template <class T = double, class Fill>
Array<T> computed(std::vector<Index> shape, const Fill& fill, int n_threads = 1) {
  Array<T> result(std::move(shape));
  T* const data = result.mutable_data();
  without_gil([&] { fill(data, n_threads); });
  return result;
}

}  // namespace mixlet::bindings
