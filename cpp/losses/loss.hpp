// What the network sees of a loss. To write one, see formula.hpp.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "losses/domain.hpp"
#include "runtime/index.hpp"

namespace mixlet {

// A loss by name, with its options.
struct LossSpec {
  std::string name;
  std::map<std::string, std::vector<double>> options;

  const std::vector<double>& numbers(const std::string& option, Index count) const;
  double number(const std::string& option) const { return numbers(option, 1)[0]; }
  Index count(const std::string& option) const;                // a positive whole number
  int choice(const std::string& option, int n_choices) const;  // from 0
};

struct LossShape {
  Index n_outputs;
  Index target_width;            // the columns of a row of targets
  Index n_scratch = 0;           // working values that the formula needs
  bool takes_intervals = false;  // whether a target may be two columns: its lower and upper end
  Domain domain = {};            // of the targets
};

// The rows that a loss works on, as lines of numbers `stride` apart, each padded to a multiple
// of 64.
template <class T>
struct LossTile {
  Index n_rows;
  Index stride;
  const Index* output_lines;  // which lines of `values` are the outputs
  T* values;
  const T* targets = nullptr;
  const T* sample_weights = nullptr;  // zero in the padding
  bool has_intervals = false;
  T* row_errors = nullptr;  // if given, a line that gets each row's unweighted error
};

enum class Curvature {
  exact,
  gauss_newton,  // positive semi-definite
};

template <class T>
class Loss {
 public:
  virtual ~Loss() = default;

  virtual const LossShape& shape() const = 0;

  // Returns the weighted error, and writes its derivatives to the outputs' lines of `deltas`,
  // unless that is null.
  virtual double error(const LossTile<T>& tile, T* deltas) const = 0;

  // Writes, to the outputs' lines of `products`, the weighted curvature by the outputs times those
  // lines of `tangents`.
  virtual void curvature(const LossTile<T>& tile, Curvature kind, const T* tangents,
                         T* products) const = 0;

  // Replaces the outputs by the parameters of the predicted distribution.
  virtual void activate(const LossTile<T>& tile) const = 0;

  // Turns derivatives by those parameters, on the outputs' lines, into derivatives by the outputs.
  virtual void pull_back(const LossTile<T>& tile, T* deltas) const = 0;
};

template <class T>
using LossFactory = std::unique_ptr<const Loss<T>> (*)(const LossSpec&);

// Every loss by name. Each file adds its own at start-up.
template <class T>
std::map<std::string, LossFactory<T>>& loss_factories();

template <class T>
std::unique_ptr<const Loss<T>> make_loss(const LossSpec& spec);

}  // namespace mixlet
