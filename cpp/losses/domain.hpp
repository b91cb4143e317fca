#pragma once

#include <limits>
#include <string>

namespace mixlet {

// The finite values that an array may hold. It must include zero, with which tiles are padded.
struct Domain {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool whole_numbers = false;
  bool allows_nan = false;
  std::string description = "finite numbers";  // follows "expected" in an error message
};

inline const Domain finite_numbers;

}  // namespace mixlet
