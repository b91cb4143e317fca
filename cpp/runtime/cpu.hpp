// What this machine offers. Compiled for the baseline, so it is safe to call on any CPU.
#pragma once

#include <string>
#include <vector>

namespace mixlet {

// The instruction sets that the CPU and the operating system support, slowest first.
std::vector<std::string> runnable_instruction_sets();

// The CPUs that this thread may run on, or OMP_NUM_THREADS if that is fewer.
int default_thread_count();

}  // namespace mixlet
