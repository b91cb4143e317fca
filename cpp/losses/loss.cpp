#include "losses/loss.hpp"

#include <stdexcept>

#include "runtime/require.hpp"

namespace mixlet {

const std::vector<double>& LossSpec::numbers(const std::string& option, Index count) const {
  const auto found = options.find(option);
  if (found == options.end()) throw std::invalid_argument(name + " needs the option " + option);
  require(std::ssize(found->second) == count, "a loss's option has the wrong length");
  return found->second;
}

Index LossSpec::count(const std::string& option) const {
  const double value = number(option);
  require(1 <= value && value <= 1e6, "a loss's counts must be from 1 to a million");
  return static_cast<Index>(value);
}

int LossSpec::choice(const std::string& option, int n_choices) const {
  const double value = number(option);
  require(0 <= value && value < n_choices, "a loss's option is out of range");
  return static_cast<int>(value);
}

template <class T>
std::map<std::string, LossFactory<T>>& loss_factories() {
  static std::map<std::string, LossFactory<T>> factories;
  return factories;
}

template <class T>
std::unique_ptr<const Loss<T>> make_loss(const LossSpec& spec) {
  const auto found = loss_factories<T>().find(spec.name);
  if (found == loss_factories<T>().end()) throw std::invalid_argument("unknown loss " + spec.name);
  return found->second(spec);
}

template std::map<std::string, LossFactory<float>>& loss_factories();
template std::map<std::string, LossFactory<double>>& loss_factories();
template std::unique_ptr<const Loss<float>> make_loss(const LossSpec&);
template std::unique_ptr<const Loss<double>> make_loss(const LossSpec&);

}  // namespace mixlet
