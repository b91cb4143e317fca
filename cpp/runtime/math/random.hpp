// Random numbers that are the same with every compiler, which those of <random>'s distributions are
// not.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "runtime/index.hpp"

namespace mixlet {

// SplitMix64 (Steele, Lea and Flood, 2014). Seeding is free, so each tile can have its own stream.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t bits() { return mix(state_ += increment); }

  // In the open interval (0, 1).
  double uniform() { return to_uniform(bits()); }

  // The same, from any position of a stream.
  static double uniform_at(std::uint64_t seed, std::uint64_t position) {
    return to_uniform(mix(seed + position * increment));
  }

  Index below(Index limit) { return static_cast<Index>(uniform() * static_cast<double>(limit)); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

  static double to_uniform(std::uint64_t bits) {
    // The top bits become the fraction of a number from 1 to 2.
    return std::bit_cast<double>(bits >> 12 | std::bit_cast<std::uint64_t>(1.0)) - (1 - 0x1p-53);
  }

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t state_;
};

}  // namespace mixlet
