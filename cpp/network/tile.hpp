// A tile is the few rows that go through the whole network together, while they are in cache. It is
// stored as one line of numbers per unit, with rows along the SIMD lanes.
#pragma once

#include "runtime/index.hpp"
#include "runtime/scratch.hpp"

namespace mixlet {

inline constexpr Index tile_rows = 64;

// The distance between lines. An odd number of cache lines spreads them over all the cache's sets.
template <class T>
inline constexpr Index tile_stride = tile_rows + cache_line / static_cast<Index>(sizeof(T));

}  // namespace mixlet
