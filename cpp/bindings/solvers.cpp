#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>
#include <variant>

#include "bindings/bindings.hpp"
#include "solvers/adam.hpp"
#include "solvers/posterior.hpp"
#include "solvers/scg.hpp"
#include "solvers/sgd.hpp"

namespace mixlet::bindings {
namespace {

using SolverOptions = std::variant<ScgOptions, SgdOptions, AdamOptions>;

// A Python function from weights to (error, penalty, gradient).
template <class T>
class FunctionObjective final : public Objective<T> {
 public:
  explicit FunctionObjective(py::function function) : function_(std::move(function)) {}

  Value evaluate(std::span<const T> weights, std::span<T> gradient) override {
    const py::gil_scoped_acquire held;
    const auto [error, penalty, slope] = function_(Array<T>(std::ssize(weights), weights.data()))
                                             .template cast<std::tuple<double, double, Array<T>>>();
    require(slope.size() == std::ssize(weights), "the gradient must have one entry per variable");
    std::copy_n(slope.data(), gradient.size(), gradient.begin());
    return {error, penalty};
  }

 private:
  py::function function_;
};

const char* name_of(StopReason reason) {
  constexpr const char* names[] = {"max_iter", "converged",      "stalled",
                                   "diverged", "early_stopping", "callback"};
  return names[static_cast<int>(reason)];
}

template <class T>
StopReason run(const ScgOptions& options, Objective<T>& objective, Monitor<T>& monitor) {
  return minimize(options, objective, monitor);
}

template <class T, class Options>
StopReason run(const Options& options, Objective<T>& objective, Monitor<T>& monitor) {
  auto* by_rows = dynamic_cast<RowObjective<T>*>(&objective);
  require(by_rows != nullptr, "this solver needs an objective that is a sum over rows");
  return minimize(options, *by_rows, monitor);
}

std::tuple<double, double, double, double> tuple_of(const Iteration& line) {
  return {line.error, line.penalty, line.comparison_ratio, line.validation_error};
}

template <class T>
py::tuple minimize_in_place(Objective<T>& objective, const SolverOptions& solver, Array<T> weights,
                            Index max_iter, Objective<T>* validation, Index patience,
                            const std::optional<py::function>& callback, Index callback_every,
                            const std::optional<py::function>& tick) {
  typename Monitor<T>::Options options{max_iter, validation, patience, nullptr};
  if (callback) {
    options.callback = [&](Index number, const Iteration& line) {
      if (number % std::max<Index>(callback_every, 1) != 0) return false;
      const py::gil_scoped_acquire held;
      return (*callback)(number, tuple_of(line)).template cast<bool>();
    };
  }
  const std::span<T> in_place = mutable_span_of(weights);
  std::optional<Monitor<T>> monitor;
  const StopReason reason = without_gil(
      [&] {
        monitor.emplace(in_place, options);
        return std::visit([&](const auto& chosen) { return run(chosen, objective, *monitor); },
                          solver);
      },
      [&] {
        if (tick) (*tick)(monitor ? monitor->history().size() : 0);
      });

  constexpr Index n_fields = sizeof(Iteration) / sizeof(double);
  const Array<double> history({std::ssize(monitor->history()), n_fields},
                              reinterpret_cast<const double*>(monitor->history().data()));
  return py::make_tuple(name_of(reason), history, monitor->keep_best());
}

template <class T>
void bind_objective(py::module_& module, const char* name) {
  using namespace py::literals;
  py::class_<Objective<T>>(module, name, py::module_local())
      .def(py::init([](py::function function) -> std::unique_ptr<Objective<T>> {
        return std::make_unique<FunctionObjective<T>>(std::move(function));
      }))
      .def("minimize", &minimize_in_place<T>, "solver"_a, "weights"_a.noconvert(), "max_iter"_a,
           "validation"_a = nullptr, "patience"_a = 0, "callback"_a = py::none(),
           "callback_every"_a = 1, "tick"_a = py::none());
}

}  // namespace

void bind_solvers(py::module_& module) {
  py::class_<Batching>(module, "Batching", py::module_local())
      .def(py::init<Index, std::uint64_t, double, bool, double>());
  py::class_<ScgOptions>(module, "ScgOptions", py::module_local()).def(py::init<Index, double>());
  py::class_<SgdOptions>(module, "SgdOptions", py::module_local())
      .def(py::init<Batching, double>());
  py::class_<AdamOptions>(module, "AdamOptions", py::module_local())
      .def(py::init<Batching, double, double, bool, double, std::vector<Index>, double, double,
                    double, Index, double>());
  module.def("posterior_root", [](const Array<double>& matrix, const Array<double>& penalties) {
    return computed({matrix.shape(0), matrix.size() / std::max<Index>(1, matrix.shape(0))},
                    [&](double* root, int) {
                      std::ranges::copy(span_of(matrix), root);
                      posterior_root(std::span(root, matrix.size()), span_of(penalties));
                    });
  });
  bind_objective<float>(module, "Objective32");
  bind_objective<double>(module, "Objective64");
}

}  // namespace mixlet::bindings
