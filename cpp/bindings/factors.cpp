#include "mixture/factors.hpp"

#include <algorithm>

#include "bindings/bindings.hpp"

namespace mixlet::bindings {
namespace {

ArrayView<4> factors_of(const Strided& array) {
  const auto view = view_of<4>(array);
  require(view.shape[2] > 0 && view.shape[2] == view.shape[3], "factors must be square");
  return view;
}

Array<double> from_couplings(const Strided& scale_array, const Strided& coupling_array,
                             int n_threads) {
  const auto scales = view_of<3>(scale_array), couplings = view_of<3>(coupling_array);
  const auto [n, K, L] = scales.shape;
  require(couplings.shape == std::array{n, K, L * (L - 1) / 2}, "wrong shape of couplings");
  const auto fill = [&](double* data, int count) {
    factors_from_couplings(scales, couplings, data, count);
  };
  return computed({n, K, L, L}, fill, n_threads);
}

Array<double> scales(const Strided& array, int n_threads) {
  const auto factors = factors_of(array);
  const auto fill = [&](double* data, int count) { marginal_scales(factors, data, count); };
  return computed({factors.shape.begin(), factors.shape.end() - 1}, fill, n_threads);
}

Array<double> reordered(const Strided& array, const std::vector<Index>& order, int n_threads) {
  const auto factors = factors_of(array);
  const Index L = factors.shape[2];
  const auto exists = [&](Index target) { return 0 <= target && target < L; };
  require(std::ssize(order) == L && std::ranges::all_of(order, exists), "wrong order of targets");
  const auto fill = [&](double* data, int count) { reorder_factors(factors, order, data, count); };
  return computed({factors.shape.begin(), factors.shape.end()}, fill, n_threads);
}

Array<double> offsets(const Strided& array, const Strided& given_array, int n_threads) {
  const auto factors = factors_of(array);
  const auto given = view_of<3>(given_array);
  const auto [n, K, m] = given.shape;
  require(n == factors.shape[0] && K == factors.shape[1] && m < factors.shape[2],
          "wrong shape of offsets");
  const auto fill = [&](double* data, int count) {
    conditional_offsets(factors, given, data, count);
  };
  return computed({n, K, factors.shape[2] - m}, fill, n_threads);
}

}  // namespace

void bind_factors(py::module_& module) {
  module.def("factors_from_couplings", &from_couplings);
  module.def("marginal_scales", &scales);
  module.def("reorder_factors", &reordered);
  module.def("conditional_offsets", &offsets);
}

}  // namespace mixlet::bindings
