#include "bindings/bindings.hpp"
#include "mixture/batch.hpp"

namespace mixlet::bindings {
namespace {

using Strided = py::array_t<double, 0>;

template <int Rank>
ArrayView<Rank> view_of(const Strided& array) {
  require(array.ndim() == Rank, "an array has the wrong number of axes");
  require_aligned(array);
  ArrayView<Rank> view{array.data()};
  for (int axis = 0; axis < Rank; ++axis) {
    view.shape[axis] = array.shape(axis);
    view.strides[axis] = stride_in_elements(array, axis);
  }
  return view;
}

}  // namespace

void bind_mixture(py::module_& module) {
  module.def("log_density", [](const Strided& weights, const Strided& means, const Strided& scales,
                               const Strided& values) {
    const Batch batch{view_of<2>(weights), view_of<3>(means), view_of<3>(scales)};
    const auto points = view_of<3>(values);
    require(batch.scales.shape == batch.means.shape &&
                batch.weights.shape == std::array{batch.n_rows(), batch.n_components()} &&
                points.shape[0] == batch.n_rows() && points.shape[2] == batch.n_targets(),
            "the shapes do not agree");
    Array<double> result({batch.n_rows(), points.shape[1]});
    double* const data = result.mutable_data();
    const int n_threads = default_thread_count();
    without_gil([&] { log_density(batch, points, data, n_threads); });
    return result;
  });
}

}  // namespace mixlet::bindings
