#pragma once

#include <cstddef>

namespace mixlet {

// Sizes and positions are signed, so that strides can be negative and differences are safe.
using Index = std::ptrdiff_t;

constexpr Index ceil_divide(Index count, Index size) { return (count + size - 1) / size; }
constexpr Index round_up(Index count, Index size) { return ceil_divide(count, size) * size; }

}  // namespace mixlet
