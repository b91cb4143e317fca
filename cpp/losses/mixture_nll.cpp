#include "losses/mixture_nll.hpp"

namespace mixlet {

std::vector<MixtureNLL::Target> MixtureNLL::read_targets(const LossSpec& spec, Index n_targets) {
  std::vector<Target> targets;
  for (Index l = 0; l < n_targets; ++l) {
    const auto option = [&](const char* name) { return spec.numbers(name, n_targets)[l]; };
    const Family family(
        &spec.numbers("families", n_targets * Family::n_options)[l * Family::n_options]);
    targets.push_back({family, option("min_scale"), 1 / (option("max_scale") - option("min_scale")),
                       std::log(family.period())});
  }
  return targets;
}

namespace {
const bool registered = register_loss<MixtureNLL>("MixtureNLL");
}

}  // namespace mixlet
