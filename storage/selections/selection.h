// Reading a selection: lists of rows that mirror its dataset's partitions.

#ifndef CROUPIER_STORAGE_SELECTIONS_SELECTION_H_
#define CROUPIER_STORAGE_SELECTIONS_SELECTION_H_

#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "samples/partition.h"
#include "storage/datasets/dataset.h"
#include "storage/selections/row_list.h"

namespace croupier {

class Database;

// Puts a selection together from its record and its table, which has an entry
// for each of `partitions`.
Dataset MakeSelection(uint64_t id, Selection selection,
                      std::span<const PartitionEnd> table);

// The hash that extends a selection's identity by one partition.
Fingerprint HashRows(int64_t partition, std::string_view rows,
                     std::string_view weights);

// The functions below take a selection that is no prefix.

// The rows of the dataset's partition that its `partition` has.
absl::StatusOr<RowList> ReadRows(const Database& database,
                                 const Dataset& selection, int64_t partition);

// Its `partition`, cut from `whole`, which has the columns of the dataset's.
absl::StatusOr<std::shared_ptr<const Partition>> CutPartition(
    const Database& database, const Dataset& selection,
    const ColumnSet& columns, int64_t partition, const Partition& whole);

// Replaces the numbers of the dataset's samples by the selection's, or
// kNoSample.
absl::Status Renumber(const Database& database, const Dataset& selection,
                      std::span<int64_t> samples);

// How often it has the sample that Renumber gave this number. The others
// follow.
absl::StatusOr<int64_t> CountRepeats(const Database& database,
                                     const Dataset& selection, int64_t sample);

// DATA_LOSS unless the partition's lists match their hash.
absl::Status CheckRows(const Database& database, const Dataset& selection,
                       int64_t partition);

// What a pipeline's strategy had used, after the trigger that made `selection`,
// of one of `dataset`'s partitions.
absl::StatusOr<RowList> ReadUsedRows(const Database& database,
                                     const Dataset& selection,
                                     const Dataset& dataset, int64_t partition);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SELECTIONS_SELECTION_H_
