// Arithmetic on denormal numbers can be a hundred times slower, and the responsibilities of distant
// mixture components produce many. The mode belongs to the caller's thread, so it is always put
// back.
#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace mixlet {

class DenormalMode {
 public:
  enum Mode { keep, flush };

  explicit DenormalMode(Mode mode) : saved_(read()) {
    write(mode == flush ? saved_ | flush_bits : saved_ & ~flush_bits);
  }
  ~DenormalMode() { write(saved_); }
  DenormalMode(const DenormalMode&) = delete;
  DenormalMode& operator=(const DenormalMode&) = delete;

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr std::uint64_t flush_bits = 0x8040;  // flush results, and read inputs as zero
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = 1 << 24;
  static std::uint64_t read() {
    std::uint64_t bits;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t) {}
#endif

  std::uint64_t saved_;
};

}  // namespace mixlet
