// The core without Python: its gradient is right, threads change no bit, and the hot path does not
// allocate. Small enough to run under an emulator or a sanitizer.
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>
#include <vector>

#include "network/engine.hpp"
#include "network/objective.hpp"
#include "runtime/math/family.hpp"
#include "runtime/math/random.hpp"
#include "runtime/team.hpp"
#include "solvers/scg.hpp"

using namespace mixlet;

std::atomic<long> n_allocations = 0;

#ifndef MIXLET_SANITIZED  // the sanitizers bring their own allocator
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++n_allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  ++n_allocations;
  return std::aligned_alloc(static_cast<std::size_t>(alignment), size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
#endif

namespace {

int n_failed = 0;

void expect(bool holds, const char* claim) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", claim);
  n_failed += !holds;
}

// 2 inputs, 9 tanh units, and a mixture of 2 components.
template <class T>
Engine<T> make_engine() {
  std::vector<std::int32_t> offsets{0, 0, 0, 0}, sources, activations{0, 0, 0}, depths{0, 0, 0},
      outputs;
  const auto add_unit = [&](int first_source, int last_source, Activation activation, int depth) {
    sources.push_back(0);
    for (int source = first_source; source <= last_source; ++source) sources.push_back(source);
    offsets.push_back(static_cast<std::int32_t>(sources.size()));
    activations.push_back(static_cast<std::int32_t>(activation));
    depths.push_back(depth);
  };
  for (int unit = 3; unit < 12; ++unit) add_unit(1, 2, Activation::tanh, 1);
  for (int unit = 12; unit < 18; ++unit) {
    add_unit(3, 11, Activation::identity, 2);
    outputs.push_back(unit);
  }
  const std::vector<std::int32_t> inputs{1, 2};
  return {{offsets, sources, activations, depths, inputs, outputs},
          {"MixtureNLL",
           {{"n_components", {2}},
            {"n_targets", {1}},
            {"covariance", {0}},
            {"min_scale", {0.01}},
            {"max_scale", {infinity}},
            {"families", {0, 0, -infinity, infinity, 0, 0, 0, 0}}}}};
}

std::vector<double> normal_draws(Index count, double spread) {
  Random random(count);
  std::vector<double> draws(count);
  for (double& draw : draws) draw = spread * random.normal();
  return draws;
}

}  // namespace

int main() {
  constexpr Index n = 501;
  const std::vector<double> table = normal_draws(3 * n, 1);
  const auto columns = [&](const char* name, Index first, Index count) {
    return RowSource{name, {table.data() + first, true, n, count, 3, 1}, std::nullopt, {}};
  };
  const Dataset data{columns("X", 0, 2), columns("T", 2, 1), std::nullopt};
  const Engine<double> engine = make_engine<double>();
  std::vector<double> weights = normal_draws(engine.plan().n_weights, 0.3);
  std::vector<double> gradient(weights.size()), again(weights.size());
  const double error = engine.error(weights, data, {n}, gradient, 1);

  const std::vector<float> short_weights(weights.begin(), weights.end());
  std::vector<float> short_gradient(weights.size());
  make_engine<float>().error(short_weights, data, {n}, short_gradient, 1);
  bool matches_differences = true, matches_float = true;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    std::vector<double> above = weights, below = weights;
    above[i] += 1e-6;
    below[i] -= 1e-6;
    const double rise =
        engine.error(above, data, {n}, {}, 1) - engine.error(below, data, {n}, {}, 1);
    matches_differences &= std::abs(rise / 2e-6 - gradient[i]) < 1e-5;
    matches_float &= std::abs(short_gradient[i] - gradient[i]) < 1e-2;
  }
  expect(matches_differences, "the gradient matches central differences");
  expect(matches_float, "float agrees with double");

  const long before = n_allocations;
  engine.error(weights, data, {n}, again, 1);
  expect(n_allocations == before, "a repeated evaluation allocates nothing");

  std::atomic<bool> identical = true;
  const auto hammer = [&] {
    const AtWork at_work;
    std::vector<double> mine(weights.size());
    for (int i = 0; i < 100; ++i) {
      if (engine.error(weights, data, {n}, mine, 2 + i % 3) != error || mine != gradient)
        identical = false;
    }
  };
  std::thread rival(hammer);
  hammer();
  rival.join();
  expect(identical, "threads, and rival callers, change no bit");

  NetworkObjective<double> objective(engine, data, {}, 2);
  Monitor<double> monitor(weights, {30, nullptr, 0, nullptr});
  minimize(ScgOptions{20, 0}, objective, monitor);
  expect(monitor.history().back().error < error - 10, "SCG lowers the error");
  return n_failed;
}
