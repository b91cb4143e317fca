// Queries whose answer has a different length for each row.
#pragma once

#include <vector>

#include "mixture/lanes.hpp"
#include "mixture/queries.hpp"

namespace mixlet {

// make_worker() returns, for one thread, a function that appends a row's records to a vector.
template <class MakeWorker>
Ragged collect(const Batch& batch, Index width, int n_threads, const MakeWorker& make_worker) {
  const Chunks chunks = chunks_of(batch, 100);
  Ragged result{width, std::vector<Index>(batch.n_rows()),
                std::vector<std::vector<double>>(chunks.count())};
  parallel_for(chunks.count(), n_threads, [&](Index i) {
    auto append_row = make_worker();
    std::vector<double> records;
    for (Index row = chunks[i].begin, end = chunks[i].end; row < end; ++row) {
      check_interrupt();
      const Index before = std::ssize(records);
      append_row(row, records);
      result.counts[row] = (std::ssize(records) - before) / width;
    }
    result.records[i] = std::move(records);
  });
  return result;
}

}  // namespace mixlet
