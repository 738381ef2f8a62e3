// The index from a key to its sample. One entry covers a run of consecutive
// keys, so keys that count up cost nothing to index.

#ifndef CROUPIER_STORAGE_KEY_INDEX_H_
#define CROUPIER_STORAGE_KEY_INDEX_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace rocksdb {
class WritableFile;
}

namespace croupier {

class AtomicWrite;
class Database;

// Replaces each key by its sample's number. NOT_FOUND names the first key that
// is not among the dataset's first `samples` samples.
absl::Status LookUpKeys(const Database& database, uint64_t dataset,
                        int64_t samples, std::span<int64_t> keys);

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
  ~KeyIndexBuilder();

  // The keys of the samples from `first_sample` on, which follow the last ones.
  absl::Status Add(absl::Span<const int64_t> keys, int64_t first_sample);

  // ALREADY_EXISTS names a key that was added twice or is stored already.
  absl::Status Finish(AtomicWrite& write);

 private:
  absl::Status Spill();
  absl::Status VisitSorted(
      absl::FunctionRef<absl::Status(const KeyRun&)> visit);

  Database& database_;
  const uint64_t dataset_;
  const int64_t runs_in_memory_;
  std::vector<KeyRun> runs_;

  // Sorted stretches of `runs_in_memory_` runs; the last may be shorter.
  std::string spill_path_;
  std::unique_ptr<rocksdb::WritableFile> spill_;
  int64_t spilled_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_KEY_INDEX_H_
