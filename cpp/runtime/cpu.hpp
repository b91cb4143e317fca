// What this machine offers. Compiled for the baseline, so it is safe to call on any CPU.
#pragma once

#include <string>
#include <vector>

namespace mixlet {

// The instruction sets that the CPU and the operating system support, slowest first.
std::vector<std::string> runnable_instruction_sets();

}  // namespace mixlet
