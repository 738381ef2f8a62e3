#ifndef CROUPIER_STORAGE_DATASETS_DATASET_H_
#define CROUPIER_STORAGE_DATASETS_DATASET_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/fingerprint.h"
#include "proto/samples.pb.h"
#include "samples/column_set.h"
#include "storage/partition_table.h"
#include "storage/records.pb.h"

namespace croupier {

struct Dataset;

// What a selection has besides what it shares with a dataset.
struct Selection {
  storage::SelectionRecord record;
  // At a length that holds all its samples.
  std::shared_ptr<const Dataset> dataset;
  // For each of its partitions, the dataset's. Empty for a prefix.
  std::vector<uint32_t> partitions;
};

// What a mixture has in place of partitions.
struct Mixture {
  storage::MixtureRecord record;
  // For each of its parts, at a length that holds the pinned samples.
  std::vector<std::shared_ptr<const Dataset>> sources;
  // For each, its labels as the mixture numbers them. Empty if alike.
  std::vector<std::vector<int64_t>> labels;
};

// A dataset at one committed length; a selection, which is read like one; or a
// mixture.
// The store hands it out as const, and an append makes a new one, so readers
// need no lock.
struct Dataset {
  // Unique among the sources and pipelines that this process has seen.
  uint64_t id = 0;
  std::string name;
  v1::Schema schema;
  v1::PartitionRule rule;
  // UniformPartitionSamples of those two.
  int64_t uniform_size = 0;
  int64_t samples = 0;
  std::vector<std::string> label_names;
  // For each field, the size of all its values; in a selection, an estimate.
  std::vector<int64_t> field_bytes;
  // Empty for a range dataset.
  PartitionTable table;
  // Shared by all lengths of the dataset.
  std::shared_ptr<std::atomic<bool>> deleted =
      std::make_shared<std::atomic<bool>>(false);

  // Both are null for a dataset.
  std::shared_ptr<const Selection> selection;
  std::shared_ptr<const Mixture> mixture;

  // The dataset that holds its samples and label names.
  const Dataset& base() const {
    return selection ? *selection->dataset : *this;
  }
  // The samples of one epoch.
  int64_t length() const;

  int64_t partitions() const;
  // The samples before a partition. Start(partitions()) is `samples`.
  int64_t Start(int64_t partition) const;
  int64_t Size(int64_t partition) const {
    return Start(partition + 1) - Start(partition);
  }
  int64_t PartitionOf(int64_t sample) const;

  // The dataset before a partition, or with partitions(), the whole of it.
  PartitionEnd Before(int64_t partition) const;
  Fingerprint identity() const;

  // The size of `columns` over all the samples.
  int64_t Bytes(const ColumnSet& columns) const;
  // A bound on that for one partition: one variable field counts as all of
  // them.
  int64_t MostBytes(const ColumnSet& columns, int64_t partition) const;

  // NOT_FOUND once it has been deleted.
  absl::Status CheckExists() const;

  // FAILED_PRECONDITION for a mixture, which has no keys or partitions.
  absl::Status CheckNotMixture() const;

  // Whether it is a selection or a mixture that draws on that source.
  bool Uses(uint64_t source) const;

  // The key of its record.
  std::string RecordKey() const;

  // As in `dataset "name"` or `selection "name"`, for messages.
  std::string Label() const;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_DATASET_H_
