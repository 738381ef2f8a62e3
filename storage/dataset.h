#ifndef CROUPIER_STORAGE_DATASET_H_
#define CROUPIER_STORAGE_DATASET_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/fingerprint.h"
#include "proto/samples.pb.h"
#include "storage/column_set.h"
#include "storage/partition_table.h"

namespace croupier {

// A dataset at one committed length. The store hands it out as const, and an
// append makes a new one, so readers need no lock.
struct Dataset {
  // Unique among the datasets that this process has seen.
  uint64_t id = 0;
  std::string name;
  v1::Schema schema;
  v1::PartitionRule rule;
  // UniformPartitionSamples of those two.
  int64_t uniform_size = 0;
  int64_t samples = 0;
  std::vector<std::string> label_names;
  // For each field, the size of all its values.
  std::vector<int64_t> field_bytes;
  // Empty for a range dataset.
  PartitionTable table;
  // Shared by all lengths of the dataset.
  std::shared_ptr<std::atomic<bool>> deleted =
      std::make_shared<std::atomic<bool>>(false);

  int64_t partitions() const;
  // The samples before a partition. Start(partitions()) is `samples`.
  int64_t Start(int64_t partition) const;
  int64_t Size(int64_t partition) const {
    return Start(partition + 1) - Start(partition);
  }
  int64_t PartitionOf(int64_t sample) const;

  // The dataset before a partition, or with partitions(), the whole of it.
  PartitionEnd Before(int64_t partition) const;
  Fingerprint identity() const { return Before(partitions()).identity; }

  // The size of `columns` over all the samples.
  int64_t Bytes(const ColumnSet& columns) const;
  // A bound on that for one partition: one variable field counts as all of
  // them.
  int64_t MostBytes(const ColumnSet& columns, int64_t partition) const;

  // NOT_FOUND once it has been deleted.
  absl::Status CheckExists() const;

  // As in `dataset "name"`, for messages.
  std::string Label() const;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASET_H_
