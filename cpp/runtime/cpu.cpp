#include "runtime/cpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace mixlet {
namespace {

int usable_cpus() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

std::vector<std::string> runnable_instruction_sets() {
  std::vector<std::string> names{"baseline"};
#if defined(__x86_64__) && defined(__GNUC__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return names;
  names.push_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    names.push_back("avx512");
  }
#endif
  return names;
}

int default_thread_count() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long limit = setting ? std::strtol(setting, nullptr, 10) : 0;
  const int n_cpus = usable_cpus();
  return limit > 0 && limit < n_cpus ? static_cast<int>(limit) : n_cpus;
}

}  // namespace mixlet
