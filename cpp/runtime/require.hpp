#pragma once

#include <stdexcept>

namespace mixlet {

// Guards a precondition on which memory safety rests. Python sees a ValueError.
inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

}  // namespace mixlet
