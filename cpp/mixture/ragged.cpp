#include <algorithm>
#include <limits>

#include "mixture/queries.hpp"

namespace mixlet {

void Ragged::pad(Index length, double* result) const {
  std::fill_n(result, std::ssize(counts) * length * width,
              std::numeric_limits<double>::quiet_NaN());
  Index row = 0;
  for (const std::vector<double>& piece : records) {
    for (auto next = piece.begin(); next != piece.end(); next += counts[row++] * width) {
      std::copy_n(next, counts[row] * width, result + row * length * width);
    }
  }
}

}  // namespace mixlet
