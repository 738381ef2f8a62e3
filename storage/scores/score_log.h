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
#include "sources/partitioned_source.h"

namespace croupier {

class Database;
class PrefixIterator;

// One set of scores as it was when this was made. Not thread-safe.
class ScoreReader {
 public:
  explicit ScoreReader(std::unique_ptr<PrefixIterator> stored,
                       std::string prefix);
  ~ScoreReader();

  // NaN if the sample has none. Samples that lie together are fast.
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
  // A sample by its number in order of ingest.
  struct Score {
    int64_t sample;
    float score;
  };
  struct Report {
    std::shared_ptr<const Source> dataset;
    std::vector<Score> scores;
  };

  explicit ScoreLog(Database& database) : database_(database) {}

  // All or none. The datasets differ. Of a sample's scores, the last counts.
  absl::Status Put(std::string_view name, std::span<Report> reports);

  // These two are NOT_FOUND if the dataset has no such scores.
  absl::StatusOr<std::unique_ptr<ScoreReader>> Read(
      const Source& dataset, std::string_view name) const;
  absl::Status Delete(const Source& dataset, std::string_view name);

  // Up to `limit` names that sort after `after`.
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
