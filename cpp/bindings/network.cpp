#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "bindings/bindings.hpp"
#include "network/derivatives.hpp"
#include "network/engine.hpp"
#include "network/ensemble.hpp"
#include "network/objective.hpp"
#include "network/product.hpp"

namespace mixlet::bindings {
namespace {

MatrixView matrix_of(py::handle object) {
  const bool is_double = py::isinstance<py::array_t<double>>(object);
  require(is_double || py::isinstance<py::array_t<float>>(object), "expected an array of floats");
  const auto array = py::reinterpret_borrow<py::array>(object);
  require_aligned(array);
  require(array.ndim() == 1 || array.ndim() == 2, "expected one or two axes");
  const bool is_column = array.ndim() == 1;
  return {.data = array.data(),
          .is_double = is_double,
          .n_rows = array.shape(0),
          .n_columns = is_column ? 1 : array.shape(1),
          .row_stride = stride_in_elements(array, 0),
          .column_stride = is_column ? 0 : stride_in_elements(array, 1)};
}

// A recipe for reading any array.
struct Features {
  using CurveTuple = std::tuple<std::int64_t, double, double, Array<double>, Array<double>>;

  // `table` has a row for each, with Feature's fields as its columns.
  Features(const Array<double>& table, const std::vector<CurveTuple>& given_curves) {
    constexpr Index n_fields = 8;
    features.resize(table.size() / n_fields);
    const double* f = table.data();
    for (Feature& feature : features) {
      require(-0x1p53 < f[0] && f[0] < 0x1p53, "a feature's column is out of range");
      feature = {static_cast<std::int64_t>(f[0]), f[1], f[2], f[3], f[4], f[5], f[6] != 0, f[7]};
      f += n_fields;
    }
    const auto copy = [](const Array<double>& a) {
      return std::vector(a.data(), a.data() + a.size());
    };
    for (const auto& [column, step, period, knots, values] : given_curves)
      curves.push_back({column, step, period, copy(knots), copy(values)});
  }

  std::vector<Feature> features;
  std::vector<Curve> curves;
};

// Some rows of an array, with such a recipe.
class View {
 public:
  View(py::object array, const std::optional<Array<Index>>& indices, py::object features)
      : array_(std::move(array)),
        owner_(std::move(features)),
        recipe_(owner_.cast<const Features&>()) {
    if (indices) indices_.emplace(indices->data(), indices->data() + indices->size());
  }

  void hide(std::vector<Index> columns, std::vector<double> values, double rate) {
    require(!hiding_, "a view is told what to hide only once");  // a source may point to it
    hiding_ = {std::move(columns), std::move(values), rate};
  }

  RowSource source(const char* name) const {
    const RowSource source{name,           matrix_of(array_),
                           indices_,       recipe_.features,
                           recipe_.curves, hiding_ ? &*hiding_ : nullptr};
    source.check_bounds();
    return source;
  }

 private:
  py::object array_, owner_;
  const Features& recipe_;
  std::optional<Hiding> hiding_;
  std::optional<std::vector<Index>> indices_;
};

template <class T>
Array<T> read(const View& view, int n_threads) {
  const RowSource source = view.source("X");
  const auto fill = [&](T* result, int n) { read_all(source, result, n); };
  return computed<T>({source.size(), source.width()}, fill, n_threads);
}

Array<double> matmul(const Strided& left, const Strided& right) {
  const MatrixView a = matrix_of(left), b = matrix_of(right);
  return computed({a.n_rows, b.n_columns},
                  [&](double* data, int) { multiply_matrices(a, b, data); });
}

// The result borrows from `rows`, which is an array or a View.
RowSource source_of(py::handle rows, const char* name) {
  if (py::isinstance<py::array>(rows)) return {name, matrix_of(rows), std::nullopt, {}};
  return rows.cast<const View&>().source(name);
}

// `data` is (inputs, targets, sample weights or None).
Dataset dataset_of(const py::tuple& data, bool is_validation = false) {
  Dataset dataset{source_of(data[0], is_validation ? "the validation X" : "X"),
                  source_of(data[1], is_validation ? "the validation T" : "T"), std::nullopt};
  if (!data[2].is_none()) dataset.sample_weights = source_of(data[2], "sample_weight");
  return dataset;
}

// What a NetworkObjective borrows.
template <class T>
struct Owned {
  py::object engine;
  py::tuple arrays;
  Dataset dataset;
  std::vector<T> penalties;
};

template <class T>
class OwningObjective final : Owned<T>, public NetworkObjective<T> {
 public:
  OwningObjective(const Engine<T>& engine, Owned<T> owned, int n_threads)
      : Owned<T>(std::move(owned)),
        NetworkObjective<T>(engine, this->dataset, this->penalties, n_threads) {}
};

using Integers = Array<std::int32_t>;

template <class T>
std::unique_ptr<Engine<T>> make_engine(const Integers& offsets, const Integers& sources,
                                       const Integers& activations, const Integers& depths,
                                       const Integers& inputs, const Integers& outputs,
                                       const std::string& loss,
                                       const std::map<std::string, std::vector<double>>& options) {
  const Topology topology{span_of(offsets), span_of(sources), span_of(activations),
                          span_of(depths),  span_of(inputs),  span_of(outputs)};
  return std::make_unique<Engine<T>>(topology, LossSpec{loss, options});
}

template <class T>
Array<T> pack(const Engine<T>& engine, const Array<T>& weights) {
  engine.check(span_of(weights));
  Array<T> packed(engine.plan().n_packed);
  engine.plan().pack(weights.data(), packed.mutable_data());
  return packed;
}

template <class T>
Array<T> forward(const Engine<T>& engine, const Array<T>& weights, py::handle rows, bool activate,
                 int n_threads) {
  const RowSource inputs = source_of(rows, "X");
  const auto fill = [&](T* result, int n) {
    engine.forward(span_of(weights), inputs, activate, result, n);
  };
  return computed<T>({inputs.size(), engine.plan().n_outputs()}, fill, n_threads);
}

// Returns (error, gradient); the gradient is empty unless it is wanted.
template <class T>
py::tuple evaluate(const Engine<T>& engine, const Array<T>& weights, const py::tuple& data,
                   bool with_gradient, int n_threads) {
  const Dataset dataset = dataset_of(data);
  const Index size = with_gradient ? weights.size() : 0;
  double error = 0;
  const auto fill = [&](T* result, int n) {
    error = engine.error(span_of(weights), dataset, {dataset.inputs.size()},
                         std::span(result, size), n);
  };
  const Array<T> gradient = computed<T>({size}, fill, n_threads);
  return py::make_tuple(error, gradient);
}

template <class T>
Array<T> row_errors(const Engine<T>& engine, const Array<T>& weights, const py::tuple& data,
                    int n_threads) {
  const Dataset dataset = dataset_of(data);
  const Index n_rows = dataset.inputs.size();
  const auto fill = [&](T* result, int n) {
    engine.error(span_of(weights), dataset, {n_rows}, {}, n, result);
  };
  return computed<T>({n_rows}, fill, n_threads);
}

template <class T>
std::unique_ptr<Objective<T>> objective(const py::object& engine, const py::tuple& data,
                                        const Array<T>& penalties, bool is_validation,
                                        int n_threads) {
  const auto values = span_of(penalties);
  Owned<T> owned{engine, data, dataset_of(data, is_validation), {values.begin(), values.end()}};
  return std::make_unique<OwningObjective<T>>(engine.cast<const Engine<T>&>(), std::move(owned),
                                              n_threads);
}

template <class T>
Array<T> jacobian(const Engine<T>& engine, const Array<T>& weights, py::handle rows,
                  int n_threads) {
  const RowSource inputs = source_of(rows, "X");
  const auto fill = [&](T* result, int n) {
    Derivatives(engine, span_of(weights), n).jacobian(inputs, result);
  };
  return computed<T>({inputs.size(), engine.plan().n_outputs(), engine.plan().n_inputs}, fill,
                     n_threads);
}

// The matrix times a direction, or with none the whole matrix.
template <class T>
Array<T> curvature(const Engine<T>& engine, const Array<T>& weights, const py::tuple& data,
                   bool exact, const std::optional<Array<T>>& direction, int n_threads) {
  const Dataset dataset = dataset_of(data);
  const Curvature kind = exact ? Curvature::exact : Curvature::gauss_newton;
  const auto fill = [&](T* result, int n) {
    const Derivatives derivatives(engine, span_of(weights), n);
    if (!direction) return derivatives.curvature_matrix(dataset, kind, result);
    derivatives.curvature_products(dataset, kind, span_of(*direction), result);
  };
  const Index size = engine.plan().n_weights;
  return computed<T>(direction ? std::vector<Index>{direction->size()} : std::vector{size, size},
                     fill, n_threads);
}

template <class T>
Array<T> output_covariance(const Engine<T>& engine, const Array<T>& weights, py::handle rows,
                           const Array<T>& directions, Index n_outputs, int n_threads) {
  require(0 < n_outputs && n_outputs <= engine.plan().n_outputs(), "there are not so many outputs");
  const RowSource inputs = source_of(rows, "X");
  const auto fill = [&](T* result, int n) {
    Derivatives(engine, span_of(weights), n)
        .output_covariance(inputs, span_of(directions), n_outputs, result);
  };
  return computed<T>({inputs.size(), n_outputs, n_outputs}, fill, n_threads);
}

// Returns each layer's (activation, source lines, weights, biases, starts), and the outputs' lines.
// Only a thin layer has starts; it has a source line and a weight for each link.
template <class T>
py::tuple layers(const Engine<T>& engine, const Array<T>& weights) {
  const Plan& plan = engine.plan();
  const Array<T> packed = pack(engine, weights);
  py::list result;
  for (const Layer& layer : plan.layers) {
    const Index size = sizeof(T);
    const T* const first = packed.data() + layer.matrix;
    const auto matrix = layer.is_thin() ? py::array_t<T>(std::ssize(layer.links), first)
                                        : py::array_t<T>({layer.n_units, layer.n_sources()},
                                                         {layer.stride * size, size}, first);
    result.append(py::make_tuple(
        static_cast<int>(layer.activation), layer.is_thin() ? layer.links : layer.sources, matrix,
        Array<T>(layer.n_units, packed.data() + layer.biases), layer.starts));
  }
  return py::make_tuple(result, plan.output_lines);
}

// `network` is (engine, packed weights).
template <class T>
Fitted<T> fitted_as(const py::tuple& network) {
  const auto weights = network[1].cast<Array<T>>();
  require(weights.is(network[1]), "the weights do not suit the engine");  // a copy would not last
  return {&network[0].cast<const Engine<T>&>(), span_of(weights)};
}

AnyFitted fitted_of(const py::tuple& network) {
  if (py::isinstance<Engine<float>>(network[0])) return fitted_as<float>(network);
  return fitted_as<double>(network);
}

// The fields of Leverage and of Member, which keep alive what those borrow.
using LeverageTuple = std::tuple<py::tuple, Index, Array<double>>;
using MemberTuple = std::tuple<py::object, py::tuple, double, std::optional<LeverageTuple>>;

std::vector<Member> members_of(const std::vector<MemberTuple>& tuples) {
  std::vector<Member> members;
  for (const auto& [rows, network, weight, leverage] : tuples) {
    members.push_back({source_of(rows, "X"), fitted_of(network), weight, std::nullopt});
    if (!leverage) continue;
    const auto& [terms, first_scale, ceilings] = *leverage;
    members.back().leverage = {fitted_of(terms), first_scale, span_of(ceilings)};
  }
  return members;
}

Array<double> average(const std::vector<MemberTuple>& tuples, int n_threads) {
  const std::vector<Member> members = members_of(tuples);
  const Ensemble ensemble(members);
  const auto fill = [&](double* result, int n) { ensemble.average(result, n); };
  return computed({ensemble.n_rows(), ensemble.n_outputs()}, fill, n_threads);
}

Array<double> join(const std::vector<MemberTuple>& tuples, const Array<double>& factors,
                   const Array<double>& shifts, int n_threads) {
  const std::vector<Member> members = members_of(tuples);
  const Ensemble ensemble(members);
  const auto fill = [&](double* result, int n) {
    ensemble.join(span_of(factors), span_of(shifts), result, n);
  };
  return computed({ensemble.n_rows(), std::ssize(members) * ensemble.n_outputs()}, fill, n_threads);
}

Array<double> pull_back(const std::vector<MemberTuple>& tuples, const Array<double>& derivatives,
                        const Array<double>& factors, int n_threads) {
  const std::vector<Member> members = members_of(tuples);
  const Ensemble ensemble(members);
  require(derivatives.size() == ensemble.n_rows() * std::ssize(members) * ensemble.n_outputs(),
          "expected a derivative by each prediction");
  const auto fill = [&](double* result, int n) {
    ensemble.pull_back(derivatives.data(), span_of(factors), result, n);
  };
  return computed({ensemble.n_rows(), ensemble.n_columns()}, fill, n_threads);
}

template <class T>
void bind_engine(py::module_& module, const char* name) {
  py::class_<Engine<T>>(module, name, py::module_local())
      .def(py::init(&make_engine<T>))
      .def("layers", &layers<T>)
      .def("pack", &pack<T>)
      .def("forward", &forward<T>)
      .def("evaluate", &evaluate<T>)
      .def("row_errors", &row_errors<T>)
      .def("objective", &objective<T>)
      .def("jacobian", &jacobian<T>)
      .def("curvature", &curvature<T>)
      .def("output_covariance", &output_covariance<T>);
}

}  // namespace

void bind_network(py::module_& module) {
  py::class_<Features>(module, "Features", py::module_local())
      .def(py::init<const Array<double>&, const std::vector<Features::CurveTuple>&>());
  py::class_<View>(module, "View", py::module_local())
      .def(py::init<py::object, const std::optional<Array<Index>>&, py::object>())
      .def("__len__", [](const View& view) { return view.source("X").size(); })
      .def("hide", &View::hide)
      .def("read32", &read<float>)
      .def("read64", &read<double>);
  module.def("matmul", &matmul);
  module.def("average", &average);
  module.def("join", &join);
  module.def("pull_back", &pull_back);
  bind_engine<float>(module, "Engine32");
  bind_engine<double>(module, "Engine64");
}

}  // namespace mixlet::bindings
