// One core's peak rate of multiply-adds in float64. That in float32 is twice as high.
//
//   c++ -O3 -march=native benchmarks/peak.cpp -o peak && ./peak
#include <algorithm>
#include <chrono>
#include <cstdio>

#if defined(__AVX512F__)
constexpr int n_lanes = 8;
#elif defined(__AVX__)
constexpr int n_lanes = 4;
#else
constexpr int n_lanes = 2;
#endif
using Register [[gnu::vector_size(8 * n_lanes)]] = double;

int main() {
  constexpr int n_chains = 12, n_steps = 2'000'000;  // enough chains to hide the latency
  Register sums[n_chains]{};
  for (int i = 0; i < n_chains; ++i) sums[i] += i;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 100; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < n_steps; ++step) {
      for (Register& sum : sums) sum = sum * 0.999 + 0.001;
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  std::printf("%.1f GFLOP/s\n", 2e-9 * n_lanes * n_chains * n_steps / best.count());

  Register total{};  // uses every result, so that none is optimised away
  for (const Register& sum : sums) total += sum;
  return total[0] < 0;
}
