// Judging whether the default window will mix an input's labels well.

#ifndef CROUPIER_FORMATS_LABEL_MIXING_H_
#define CROUPIER_FORMATS_LABEL_MIXING_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "formats/input.h"

namespace croupier::ingest {

// Compares how often two samples share a label within a partition, and how
// often they do in all. A window of W partitions draws one pair in W from
// within a partition, so it has that share of the excess.
class LabelMixing {
 public:
  explicit LabelMixing(int64_t partition_samples)
      : partition_samples_(partition_samples) {}

  void Add(std::span<const int64_t> labels);

  // Returns a window that mixes the labels well, if the default mixes them
  // badly.
  std::optional<int64_t> BetterWindow() const;

 private:
  // Labels are counted by a hash, so that any number of them takes little room.
  struct Bucket {
    int64_t in_all = 0;
    int64_t partition = 0;
    int64_t in_partition = 0;
  };

  const int64_t partition_samples_;
  std::array<Bucket, 2048> buckets_;
  int64_t samples_ = 0;
  // The pairs within a partition, and those of them that share a label.
  double pairs_ = 0;
  double alike_ = 0;
};

// Returns an input that notes, at the end of each read, if it is so sorted by
// label that it needs a larger window. The settings must outlive it.
Input WatchMixing(const Settings& settings, Input input,
                  const v1::PartitionRule& rule);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LABEL_MIXING_H_
