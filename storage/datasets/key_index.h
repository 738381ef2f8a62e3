// The index from a key to its sample. One entry covers a run of consecutive
// keys, so keys that count up cost nothing to index.

#ifndef CROUPIER_STORAGE_DATASETS_KEY_INDEX_H_
#define CROUPIER_STORAGE_DATASETS_KEY_INDEX_H_

#include <cstdint>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sources/partitioned_source.h"
#include "storage/rocks/sorter.h"

namespace croupier {

class AtomicWrite;
class Database;

// Replaces each key by its sample's number, or by kNoSample if it is not among
// the dataset's first `samples` samples.
absl::Status LookUpKeys(const Database& database, uint64_t dataset,
                        int64_t samples, std::span<int64_t> keys);

// Returns a sample's share of the sum that SumIndex gives.
uint64_t IndexTerm(int64_t key, int64_t sample);

// Reads the index once, in order, and returns the sum of IndexTerm over its
// entries for the dataset's first `samples` samples.
absl::StatusOr<uint64_t> SumIndex(const Database& database, uint64_t dataset,
                                  int64_t samples);

// The keys first..last belong to the samples from `sample` on.
struct KeyRun {
  int64_t first;
  int64_t last;
  int64_t sample;
};

// Collects the keys of one ingest, sorting them on disk if they are many.
class KeyIndexBuilder {
 public:
  KeyIndexBuilder(Database& database, uint64_t dataset,
                  int64_t runs_in_memory = int64_t{1} << 20);

  // Adds the keys of the samples from `first_sample` on. These samples must
  // follow those of the previous call.
  absl::Status Add(absl::Span<const int64_t> keys, int64_t first_sample);

  // Adds the index's new entries to `write`. Fails with ALREADY_EXISTS, naming
  // the key, if one was added twice or is stored already.
  absl::Status Finish(AtomicWrite& write);

 private:
  absl::Status EndRun();

  Database& database_;
  const uint64_t dataset_;
  std::optional<KeyRun> run_;
  Sorter runs_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_KEY_INDEX_H_
