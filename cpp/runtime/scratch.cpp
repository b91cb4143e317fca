#include "runtime/scratch.hpp"

#include <utility>
#include <vector>

namespace mixlet {
namespace {

// Larger blocks go back to the system: the work done in them dwarfs their allocation.
#ifdef MIXLET_SANITIZED
constexpr Index largest_kept = 0;  // so that an overrun is seen
#else
constexpr Index largest_kept = Index{16} << 20;
#endif

// Loans nest, so a stack hands each caller the block that it had the last time.
thread_local std::vector<ScratchBytes::Block> spare_blocks;

}  // namespace

ScratchBytes::ScratchBytes(Index size) {
  if (!spare_blocks.empty()) {
    block_ = std::move(spare_blocks.back());
    spare_blocks.pop_back();
  }
  if (!block_.lines || block_.size < size) {  // an empty array has an address too
    block_.lines.reset();
    block_.lines.reset(new Line[ceil_divide(size, cache_line)]);
    block_.size = size;
  }
}

ScratchBytes::~ScratchBytes() {
  spare_blocks.push_back(block_.size <= largest_kept ? std::move(block_) : Block{});
}

}  // namespace mixlet
