#ifndef CROUPIER_ORDER_LAYOUT_H_
#define CROUPIER_ORDER_LAYOUT_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <ranges>
#include <utility>

#include "base/bytes.h"

namespace croupier {

// How a source's samples, numbered in order of ingest, fall into partitions.
class Layout {
 public:
  // Every partition but the last holds `partition_samples`.
  static Layout Uniform(int64_t samples, int64_t partition_samples) {
    return {samples, CeilDiv(samples, partition_samples), partition_samples,
            nullptr};
  }

  // `start` gives the first sample of each partition, and must be thread-safe.
  // No partition may be empty.
  static Layout Varied(int64_t samples, int64_t partitions,
                       std::function<int64_t(int64_t)> start) {
    return {samples, partitions, 0, std::move(start)};
  }

  int64_t samples() const { return samples_; }
  int64_t partitions() const { return partitions_; }
  // Returns the number of samples in a full partition, or 0 if the layout is
  // not uniform.
  int64_t uniform_size() const { return uniform_size_; }

  // Returns a partition's first sample. Start(partitions()) is samples().
  int64_t Start(int64_t partition) const {
    if (partition == partitions_) return samples_;
    return uniform_size_ > 0 ? partition * uniform_size_ : start_(partition);
  }

  int64_t Size(int64_t partition) const {
    return Start(partition + 1) - Start(partition);
  }

  int64_t PartitionOf(int64_t sample) const {
    if (uniform_size_ > 0) return sample / uniform_size_;
    return *std::ranges::partition_point(
        std::views::iota(int64_t{0}, partitions_),
        [&](int64_t partition) { return Start(partition + 1) <= sample; });
  }

 private:
  Layout(int64_t samples, int64_t partitions, int64_t uniform_size,
         std::function<int64_t(int64_t)> start)
      : samples_(samples),
        partitions_(partitions),
        uniform_size_(uniform_size),
        start_(std::move(start)) {}

  int64_t samples_;
  int64_t partitions_;
  int64_t uniform_size_;
  std::function<int64_t(int64_t)> start_;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_LAYOUT_H_
