#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "bindings/bindings.hpp"
#include "network/engine.hpp"
#include "network/objective.hpp"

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

// An array with its own copy of a recipe for reading it.
class View {
 public:
  using FeatureTuple = std::tuple<std::int64_t, double, double, double, double, double>;

  View(py::object array, const std::optional<Array<Index>>& indices,
       const std::vector<FeatureTuple>& features, std::vector<double> noise)
      : array_(std::move(array)), noise_(std::move(noise)) {
    if (indices) indices_.emplace(indices->data(), indices->data() + indices->size());
    for (const auto& [column, center, factor, low, high, missing] : features) {
      features_.push_back({column, center, factor, low, high, missing});
    }
  }

  RowSource source(const char* name) const {
    const RowSource source{name, matrix_of(array_), indices_, features_, noise_};
    source.check_bounds();
    return source;
  }

 private:
  py::object array_;
  std::optional<std::vector<Index>> indices_;
  std::vector<Feature> features_;
  std::vector<double> noise_;
};

// The result borrows from `rows`, which is an array or a View.
RowSource source_of(py::handle rows, const char* name) {
  if (py::isinstance<py::array>(rows)) return {name, matrix_of(rows), std::nullopt, {}, {}};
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

template <class T>
void bind_engine(py::module_& module, const char* name) {
  using Integers = Array<std::int32_t>;
  using Threads = std::optional<int>;
  py::class_<Engine<T>>(module, name, py::module_local())
      .def(
          py::init([](const Integers& offsets, const Integers& sources, const Integers& activations,
                      const Integers& depths, const Integers& inputs, const Integers& outputs,
                      const std::string& loss, const std::map<std::string, double>& options) {
            const Topology topology{span_of(offsets), span_of(sources), span_of(activations),
                                    span_of(depths),  span_of(inputs),  span_of(outputs)};
            return std::make_unique<Engine<T>>(topology, LossSpec{loss, options});
          }))
      .def("forward",
           [](const Engine<T>& engine, const Array<T>& weights, py::handle rows, bool activate,
              Threads n_threads) {
             const RowSource inputs = source_of(rows, "X");
             Array<T> outputs({inputs.size(), engine.plan().n_outputs()});
             T* const result = outputs.mutable_data();
             const int n = thread_count(n_threads);
             without_gil([&] { engine.forward(span_of(weights), inputs, activate, result, n); });
             return outputs;
           })
      .def("error",
           [](const Engine<T>& engine, const Array<T>& weights, const py::tuple& data,
              Threads n_threads) {
             const Dataset dataset = dataset_of(data);
             const int n = thread_count(n_threads);
             return without_gil([&] {
               return engine.error(span_of(weights), dataset, {dataset.inputs.size()}, {}, n);
             });
           })
      .def("error_and_gradient",
           [](const Engine<T>& engine, const Array<T>& weights, const py::tuple& data,
              Threads n_threads) {
             const Dataset dataset = dataset_of(data);
             Array<T> gradient(weights.size());
             const std::span<T> result = mutable_span_of(gradient);
             const int n = thread_count(n_threads);
             const double error = without_gil([&] {
               return engine.error(span_of(weights), dataset, {dataset.inputs.size()}, result, n);
             });
             return py::make_tuple(error, gradient);
           })
      .def(
          "objective",
          [](const Engine<T>& engine, const py::tuple& data, const Array<T>& penalties,
             bool is_validation, Threads n_threads) -> std::unique_ptr<Objective<T>> {
            const auto values = span_of(penalties);
            Owned<T> owned{data, dataset_of(data, is_validation), {values.begin(), values.end()}};
            return std::make_unique<OwningObjective<T>>(engine, std::move(owned),
                                                        thread_count(n_threads));
          },
          py::keep_alive<0, 1>());
}

}  // namespace

void bind_network(py::module_& module) {
  py::class_<View>(module, "View", py::module_local())
      .def(py::init<py::object, const std::optional<Array<Index>>&,
                    const std::vector<View::FeatureTuple>&, std::vector<double>>());
  bind_engine<float>(module, "Engine32");
  bind_engine<double>(module, "Engine64");
}

}  // namespace mixlet::bindings
