#include <algorithm>
#include <map>
#include <string>
#include <tuple>

#include "bindings/bindings.hpp"
#include "mixture/queries.hpp"

namespace mixlet::bindings {
namespace {

// A Batch that keeps its arrays alive.
struct OwningBatch : Batch {
  using FamilyTuple = std::array<double, Family::n_options>;

  OwningBatch(const Strided& weights, const Strided& means, const Strided& scales,
              const std::optional<Strided>& dof, const std::optional<Strided>& factors,
              const std::vector<FamilyTuple>& families, int n_threads)
      : Batch{view_of<2>(weights),
              view_of<3>(means),
              view_of<3>(scales),
              dof ? view_of<3>(*dof) : ArrayView<3>{},
              factors ? view_of<4>(*factors) : ArrayView<4>{},
              {}},
        arrays(py::make_tuple(weights, means, scales, dof, factors)),
        n_threads(n_threads) {
    const auto [n, K, L] = this->means.shape;
    require(K > 0 && L > 0 && std::ssize(families) == L &&
                this->weights.shape == std::array{n, K} &&
                this->scales.shape == this->means.shape &&
                (!factors || this->factors.shape == std::array{n, K, L, L}),
            "the shapes of the parameters do not agree");
    for (const FamilyTuple& options : families) {
      this->families.emplace_back(options.data());
      require(this->families.back().kernel != Kernel::student_t ||
                  (dof && this->dof.shape == this->means.shape),
              "Student's t needs degrees of freedom");
    }
  }

  // (n, m, L) points.
  ArrayView<3> points(const Strided& array) const {
    const auto view = view_of<3>(array);
    require(view.shape[0] == n_rows() && view.shape[2] == n_targets(), "wrong shape of points");
    return view;
  }

  ArrayView<1> one_per_row(const Strided& array) const {
    const auto view = view_of<1>(array);
    require(view.shape[0] == n_rows(), "expected one value for each row");
    return view;
  }

  template <class Fill>
  Array<double> computed(std::vector<Index> shape, const Fill& fill) const {
    return bindings::computed(std::move(shape), fill, n_threads);
  }

  py::tuple arrays;
  int n_threads;
};

template <class Find>
Array<double> padded(const OwningBatch& batch, const Find& find) {
  const Ragged ragged = without_gil([&] { return find(batch.n_threads); });
  const Index length =
      ragged.counts.empty() ? 1 : std::max<Index>(1, std::ranges::max(ragged.counts));
  return batch.computed({std::ssize(ragged.counts), length, ragged.width},
                        [&](double* data, int) { ragged.pad(length, data); });
}

Array<double> answer_by_name(const OwningBatch& batch, const std::string& name,
                             const Strided& values, const Strided& upper_values) {
  static const std::map<std::string, Query> queries{{"cdf", Query::cdf},
                                                    {"below", Query::below},
                                                    {"sf", Query::sf},
                                                    {"quantile", Query::quantile},
                                                    {"crps", Query::crps},
                                                    {"excess_above", Query::excess_above},
                                                    {"excess_below", Query::excess_below},
                                                    {"mass", Query::mass}};
  const auto first = batch.points(values), second = batch.points(upper_values);
  require(first.shape == second.shape, "the shapes of the bounds do not agree");
  return batch.computed({first.shape.begin(), first.shape.end()}, [&](double* data, int n_threads) {
    answer(batch, queries.at(name), first, second, data, n_threads);
  });
}

Array<double> log_likelihood_of(const OwningBatch& batch, const Strided& lower_ends,
                                const Strided& upper_ends) {
  const auto lower = batch.points(lower_ends), upper = batch.points(upper_ends);
  require(lower.shape == upper.shape, "the shapes of the bounds do not agree");
  require(!batch.is_correlated(),
          "censoring has no exact form under full covariance; use covariance='diag'");
  return batch.computed({batch.n_rows(), lower.shape[1]}, [&](double* data, int n_threads) {
    log_likelihood(batch, lower, upper, data, n_threads);
  });
}

}  // namespace

void bind_mixture(py::module_& module) {
  py::class_<OwningBatch>(module, "Batch", py::module_local())
      .def(py::init<const Strided&, const Strided&, const Strided&, const std::optional<Strided>&,
                    const std::optional<Strided>&, const std::vector<OwningBatch::FamilyTuple>&,
                    int>())
      .def("answer", &answer_by_name)
      .def("density",
           [](const OwningBatch& batch, const Strided& values, bool as_log) {
             const auto points = batch.points(values);
             return batch.computed({batch.n_rows(), points.shape[1]},
                                   [&](double* data, int n_threads) {
                                     density(batch, points, as_log, data, n_threads);
                                   });
           })
      .def("log_likelihood", &log_likelihood_of)
      .def("total_density",
           [](const OwningBatch& batch, const Strided& values, const Strided& row_weights) {
             const auto points = batch.points(values);
             const auto weights = batch.one_per_row(row_weights);
             return batch.computed({points.shape[1]}, [&](double* data, int n_threads) {
               total_density(batch, points, weights, data, n_threads);
             });
           })
      .def("moments",
           [](const OwningBatch& batch, bool as_matrix) {
             const Index n = batch.n_rows(), L = batch.n_targets();
             Array<double> means({n, L});
             double* const centers = means.mutable_data();
             const auto spreads =
                 batch.computed(as_matrix ? std::vector{n, L, L} : std::vector{n, L},
                                [&](double* data, int n_threads) {
                                  moments(batch, as_matrix, centers, data, n_threads);
                                });
             return py::make_tuple(means, spreads);
           })
      .def("sample",
           [](const OwningBatch& batch, Index size, std::uint64_t seed) {
             return batch.computed(
                 {batch.n_rows(), size, batch.n_targets()},
                 [&](double* data, int n_threads) { sample(batch, size, seed, data, n_threads); });
           })
      .def("sensitivities",
           [](const OwningBatch& batch, Index target, const std::optional<Strided>& quantiles) {
             require(0 <= target && target < batch.n_targets(), "there is no such target");
             const auto values = quantiles ? batch.one_per_row(*quantiles) : ArrayView<1>{};
             return batch.computed({batch.dof.data ? 4 : 3, batch.n_rows(), batch.n_components()},
                                   [&](double* data, int n_threads) {
                                     sensitivities(batch, target, quantiles ? &values : nullptr,
                                                   data, n_threads);
                                   });
           })
      .def("group_components",
           [](const OwningBatch& batch, Index n_kept) {
             require(n_kept > 0, "a mixture needs a component");
             return batch.computed({batch.n_rows(), batch.n_components()},
                                   [&](double* data, int n_threads) {
                                     group_components(batch, n_kept, data, n_threads);
                                   });
           })
      .def("modes",
           [](const OwningBatch& batch, double min_prominence, double min_mass, Index max_modes) {
             return padded(batch, [&](int n_threads) {
               return modes(batch, min_prominence, min_mass, max_modes, n_threads);
             });
           })
      .def("highest_joint_peak",
           [](const OwningBatch& batch) {
             return batch.computed(
                 {batch.n_rows(), batch.n_targets()},
                 [&](double* data, int n_threads) { highest_joint_peak(batch, data, n_threads); });
           })
      .def("highest_density_region", [](const OwningBatch& batch, const Strided& coverage) {
        const auto levels = batch.one_per_row(coverage);
        return padded(
            batch, [&](int n_threads) { return highest_density_region(batch, levels, n_threads); });
      });
}

}  // namespace mixlet::bindings
