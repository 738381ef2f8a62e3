// The scores that trainers report for a dataset's samples. See
// docs/reference/format.md.

#ifndef CROUPIER_STORAGE_SCORES_SCORE_LOG_H_
#define CROUPIER_STORAGE_SCORES_SCORE_LOG_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "rocksdb/write_batch.h"
#include "sources/partitioned_source.h"

namespace croupier {

class Database;
class PrefixIterator;

// Reads one set of scores as it was when the reader was made. Not thread-safe.
class ScoreReader {
 public:
  explicit ScoreReader(std::unique_ptr<PrefixIterator> stored,
                       std::string prefix);
  ~ScoreReader();

  // Returns a sample's score, or NaN if it has none. It is fastest to ask for
  // neighbouring samples one after another.
  absl::StatusOr<float> Of(int64_t sample);

 private:
  const std::unique_ptr<PrefixIterator> stored_;
  const std::string prefix_;
  int64_t block_ = -1;
  std::vector<float> scores_;
};

// Thread-safe. Names must pass CheckName.
//
// A shuffled batch touches many blocks of samples, and rewriting each would
// cost far more than its few new scores. So a report adds a fragment to each
// block, and a block's fragments are now and then merged into one.
class ScoreLog {
 public:
  // `sample` is the sample's number in order of ingest.
  struct Score {
    int64_t sample;
    float score;
  };
  struct Report {
    std::shared_ptr<const Source> dataset;
    std::vector<Score> scores;
  };

  explicit ScoreLog(Database& database) : database_(database) {}

  // Stores all the reports or none. Each must be for a different dataset. If a
  // sample has several scores, the last one counts.
  absl::Status Put(std::string_view name, std::span<Report> reports);

  // These two fail with NOT_FOUND if the dataset has no scores of that name.
  absl::StatusOr<std::unique_ptr<ScoreReader>> Read(
      const Source& dataset, std::string_view name) const;
  // `batch` is stored with the deletion.
  absl::Status Delete(const Source& dataset, std::string_view name,
                      rocksdb::WriteBatch batch = rocksdb::WriteBatch());

  // Returns up to `limit` names of the dataset's scores that sort after
  // `after`.
  absl::StatusOr<std::vector<std::string>> List(const Source& dataset,
                                                std::string_view after,
                                                size_t limit) const;

  // Returns once no Put can write for a dataset that is marked as deleted.
  void AwaitWrites() { absl::MutexLock lock(mutex_); }

 private:
  Database& database_;
  absl::Mutex mutex_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_SCORES_SCORE_LOG_H_
