// Working memory that is recycled by each thread, so that repeated calls neither allocate nor
// fault pages in.
#pragma once

#include <cstddef>
#include <memory>

#include "runtime/index.hpp"

namespace mixlet {

inline constexpr Index cache_line = 64;

// Uninitialised bytes, aligned to a cache line, on loan until the end of the scope.
class ScratchBytes {
 public:
  explicit ScratchBytes(Index size);
  ~ScratchBytes();
  ScratchBytes(const ScratchBytes&) = delete;
  ScratchBytes& operator=(const ScratchBytes&) = delete;

  void* data() const { return block_.lines.get(); }

  struct alignas(cache_line) Line {
    std::byte bytes[cache_line];
  };
  struct Block {
    std::unique_ptr<Line[]> lines;
    Index size = 0;
  };

 private:
  Block block_;
};

// The same, as an array of a trivial type.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index count) : bytes_(count * static_cast<Index>(sizeof(T))) {}
  T* data() const { return static_cast<T*>(bytes_.data()); }
  T& operator[](Index i) const { return data()[i]; }

 private:
  ScratchBytes bytes_;
};

}  // namespace mixlet
