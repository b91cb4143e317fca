#pragma once

#include <map>
#include <string>

namespace mixlet {

// The compiler, Eigen's version, and the vector instructions that this build of the core uses.
std::map<std::string, std::string> describe_build();

}  // namespace mixlet
