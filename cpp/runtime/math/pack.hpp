// SIMD registers of numbers, with ordinary arithmetic. Each lane holds a different row of data, so
// a formula written for one row serves several. This is the only file that touches Eigen's packet
// operations.
#pragma once

#include <Eigen/Core>
#include <limits>
#include <type_traits>
#include <utility>

#include "runtime/index.hpp"

#define MIXLET_INLINE EIGEN_ALWAYS_INLINE

namespace mixlet {

namespace simd = Eigen::internal;

// N registers. More than one interleaves their instructions, which keeps the processor busy
// through a long chain of dependent operations such as exp.
template <class T, int N = 1>
struct Pack {
  using Scalar = T;
  using Packet = typename simd::packet_traits<T>::type;
  static constexpr Index packet_size = simd::packet_traits<T>::size;
  static constexpr Index size = N * packet_size;

  Packet packets[N];

#define MIXLET_EACH(expression)                               \
  Pack result;                                                \
  for (int i = 0; i < N; ++i) result.packets[i] = expression; \
  return result
#define MIXLET_UNARY(name, operation) \
  MIXLET_INLINE friend Pack name(const Pack& a) { MIXLET_EACH(simd::operation(a.packets[i])); }
#define MIXLET_BINARY(name, operation)                           \
  MIXLET_INLINE friend Pack name(const Pack& a, const Pack& b) { \
    MIXLET_EACH(simd::operation(a.packets[i], b.packets[i]));    \
  }

  Pack() = default;
  // GCC's own copies go 16 bytes at a time, which stalls the next load of a whole register.
  MIXLET_INLINE Pack(const Pack& other) { *this = other; }
  MIXLET_INLINE Pack& operator=(const Pack& other) {
    for (int i = 0; i < N; ++i) packets[i] = other.packets[i];
    return *this;
  }
  MIXLET_INLINE Pack(double value) {
    for (Packet& packet : packets) packet = simd::pset1<Packet>(static_cast<T>(value));
  }

  MIXLET_INLINE static Pack broadcast(const T* value) { MIXLET_EACH(simd::pset1<Packet>(*value)); }
  MIXLET_INLINE static Pack load(const T* values) {
    MIXLET_EACH(simd::ploadu<Packet>(values + i * packet_size));
  }
  // From the other precision.
  template <class Other>
  MIXLET_INLINE static Pack load(const Other* values) {
    T converted[size];
    for (Index i = 0; i < size; ++i) converted[i] = static_cast<T>(values[i]);
    return load(converted);
  }
  MIXLET_INLINE void store(T* values) const {
    for (int i = 0; i < N; ++i) simd::pstoreu(values + i * packet_size, packets[i]);
  }

  MIXLET_UNARY(operator-, pnegate)
  MIXLET_UNARY(abs, pabs)
  MIXLET_UNARY(floor, pfloor)
  MIXLET_UNARY(sqrt, psqrt)
  MIXLET_UNARY(log, plog)
  MIXLET_UNARY(log1p, generic_log1p)
  MIXLET_BINARY(operator+, padd)
  MIXLET_BINARY(operator-, psub)
  MIXLET_BINARY(operator*, pmul)
  MIXLET_BINARY(operator/, pdiv)
  MIXLET_BINARY(min, pmin)  // min and max pass on a NaN in their first argument
  MIXLET_BINARY(max, pmax)

  // Comparisons give masks, for select, any and all. Comparisons with NaN are false.
  MIXLET_BINARY(operator<, pcmp_lt)
  MIXLET_BINARY(operator<=, pcmp_le)
  MIXLET_BINARY(operator==, pcmp_eq)
  MIXLET_BINARY(operator&, pand)
  MIXLET_BINARY(operator|, por)
  MIXLET_BINARY(operator^, pxor)

  MIXLET_INLINE friend Pack operator>(const Pack& a, const Pack& b) { return b < a; }
  MIXLET_INLINE friend Pack operator>=(const Pack& a, const Pack& b) { return b <= a; }
  MIXLET_INLINE friend Pack operator!(const Pack& mask) {
    MIXLET_EACH(simd::pandnot(simd::ptrue(mask.packets[i]), mask.packets[i]));
  }
  MIXLET_INLINE friend Pack select(const Pack& mask, const Pack& if_true, const Pack& if_false) {
    MIXLET_EACH(simd::pselect(mask.packets[i], if_true.packets[i], if_false.packets[i]));
  }
  MIXLET_INLINE friend bool any(const Pack& mask) {
    Packet merged = mask.packets[0];
    for (int i = 1; i < N; ++i) merged = simd::por(merged, mask.packets[i]);
    return simd::predux_any(merged);
  }
  MIXLET_INLINE friend bool all(const Pack& mask) { return !any(!mask); }

  MIXLET_INLINE Pack& operator+=(const Pack& other) { return *this = *this + other; }
  MIXLET_INLINE Pack& operator-=(const Pack& other) { return *this = *this - other; }
  MIXLET_INLINE Pack& operator*=(const Pack& other) { return *this = *this * other; }

  // a * b + c
  MIXLET_INLINE friend Pack multiply_add(const Pack& a, const Pack& b, const Pack& c) {
    MIXLET_EACH(simd::pmadd(a.packets[i], b.packets[i], c.packets[i]));
  }

  MIXLET_INLINE friend T sum_lanes(const Pack& a) {
    Packet sum = a.packets[0];
    for (int i = 1; i < N; ++i) sum = simd::padd(sum, a.packets[i]);
    return simd::predux(sum);
  }

  MIXLET_INLINE friend T min_lanes(const Pack& a) {
    Packet least = a.packets[0];
    for (int i = 1; i < N; ++i) least = simd::pmin(least, a.packets[i]);
    return simd::predux_min(least);
  }

  // The power of two whose exponent field is the lowest bits of `a`.
  MIXLET_INLINE friend Pack shift_into_exponent(const Pack& a) {
    using Integers = typename simd::unpacket_traits<Packet>::integer_packet;
    constexpr int n_bits = std::numeric_limits<T>::digits - 1;
    MIXLET_EACH(simd::preinterpret<Packet>(
        simd::plogical_shift_left<n_bits>(simd::preinterpret<Integers>(a.packets[i]))));
  }

  // The reverse: the exponent field of a positive `a`, in the lowest bits.
  MIXLET_INLINE friend Pack shift_out_exponent(const Pack& a) {
    using Integers = typename simd::unpacket_traits<Packet>::integer_packet;
    constexpr int n_bits = std::numeric_limits<T>::digits - 1;
    MIXLET_EACH(simd::preinterpret<Packet>(
        simd::plogical_shift_right<n_bits>(simd::preinterpret<Integers>(a.packets[i]))));
  }
#undef MIXLET_EACH
#undef MIXLET_UNARY
#undef MIXLET_BINARY
};

// Calls f(0) ... f(N - 1) with no loop, so that arrays indexed by the argument become registers.
template <int N, class F>
MIXLET_INLINE void unroll(const F& f) {
  [&]<int... i>(std::integer_sequence<int, i...>) {
    (f(i), ...);
  }(std::make_integer_sequence<int, N>{});
}

// Transposes the square block whose row i starts at from(i), and stores its rows `stride` apart.
template <class T, class From>
[[gnu::flatten]] MIXLET_INLINE void transpose(const From& from, T* to, Index stride) {
  using V = Pack<T>;
  simd::PacketBlock<typename V::Packet, V::size> block;
  unroll<V::size>([&](int i) { block.packet[i] = V::load(from(i)).packets[0]; });
  simd::ptranspose(block);
  unroll<V::size>([&](int i) { simd::pstoreu(to + i * stride, block.packet[i]); });
}

template <class V>
inline constexpr bool is_float = std::is_same_v<typename V::Scalar, float>;

template <class V>
MIXLET_INLINE V square(const V& x) {
  return x * x;
}

template <class V>
MIXLET_INLINE V clamp(const V& x, const V& low, const V& high) {
  return min(max(x, low), high);
}

// The polynomial with these coefficients, highest power first.
template <class V, std::size_t N>
MIXLET_INLINE V polynomial(const V& x, const double (&coefficients)[N]) {
  V sum = coefficients[0];
  for (std::size_t i = 1; i < N; ++i) sum = multiply_add(sum, x, V(coefficients[i]));
  return sum;
}

}  // namespace mixlet
