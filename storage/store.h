// A data folder: its sources, pipelines and runs.

#ifndef CROUPIER_STORAGE_STORE_H_
#define CROUPIER_STORAGE_STORE_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "samples/partition.h"
#include "storage/catalog.h"
#include "storage/datasets/ingest.h"
#include "storage/rocks/open_options.h"
#include "storage/runs/run_log.h"
#include "storage/scores/score_log.h"

namespace croupier {

struct IngestOptions {
  std::string dataset;
  // Creates the dataset if there is none. Otherwise it must match, if given.
  std::optional<v1::Schema> schema;
  v1::PartitionRule rule;
  // A dataset takes an ingest with a given id once. Empty means no such check.
  std::string request_id;
};

// Thread-safe. It must outlive its ingests. Damage on disk is DATA_LOSS.
class Store {
 public:
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      const std::string& folder, const OpenOptions& options = {});
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      std::unique_ptr<Database> database);
  ~Store();

  const Catalog& catalog() const { return catalog_; }
  RunLog& runs() { return runs_; }
  ScoreLog& scores() { return scores_; }
  // For the rest of storage/.
  Database& database() const { return *database_; }

  bool read_only() const;
  // RocksDB's state, by name.
  std::map<std::string, uint64_t> Properties() const;

  // ABORTED while the dataset has another ingest.
  absl::StatusOr<std::unique_ptr<Ingest>> BeginIngest(
      const IngestOptions& options);

  // Returns the ids of the sources that have gone, once their space is free.
  // ABORTED while it has an ingest. FAILED_PRECONDITION for a source that
  // selections, pipelines or mixtures use, unless `force` deletes them too.
  absl::StatusOr<std::vector<uint64_t>> Delete(std::string_view name,
                                               bool force = false);

  // `record` lacks only its parts' ids. ALREADY_EXISTS if a source has the
  // name.
  absl::StatusOr<std::shared_ptr<const Dataset>> CreateMixture(
      storage::MixtureRecord record,
      std::vector<std::shared_ptr<const Dataset>> sources);

  // Calls that change one pipeline must not overlap. Its dataset must exist.
  absl::StatusOr<std::shared_ptr<const Pipeline>> CreatePipeline(
      const storage::PipelineRecord& record);
  absl::Status UpdatePipeline(Pipeline pipeline);
  // With its selections. Returns as Delete does.
  absl::StatusOr<std::vector<uint64_t>> DeletePipeline(std::string_view name);
  // The trigger that fired for this request id, if one has.
  absl::StatusOr<std::optional<int64_t>> FindTrigger(
      const Pipeline& pipeline, std::string_view request_id) const;

  // For the pipelines that have none of their own.
  absl::StatusOr<uint64_t> DefaultSeed() const;
  absl::Status SetDefaultSeed(uint64_t seed);

  // See Catalog::Watch.
  void Watch(std::function<void()> changed) {
    catalog_.Watch(std::move(changed));
  }

  // Reads from disk each time: see PartitionCache.
  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const Dataset& dataset, const ColumnSet& columns,
      int64_t partition) const;

  // Replaces each key by its sample's number. NOT_FOUND names a missing key.
  absl::Status LookUp(const Dataset& dataset, std::span<int64_t> keys) const;
  // The same, with kNoSample for a missing key.
  absl::Status TryLookUp(const Dataset& dataset, std::span<int64_t> keys) const;

  // The identity that the dataset had at `length` samples, which is at most its
  // own. It reads a partition where that is not the end of one.
  absl::StatusOr<Fingerprint> IdentityAt(const Dataset& dataset,
                                         int64_t length) const;

 private:
  friend class SelectionWriter;

  explicit Store(std::unique_ptr<Database> database);

  // store_load.cc.
  absl::Status Load();
  absl::StatusOr<Dataset> LoadDataset(uint64_t id,
                                      std::string_view stored) const;
  absl::StatusOr<Dataset> LoadSelection(
      uint64_t id, std::string_view stored,
      const std::map<uint64_t, std::shared_ptr<const Dataset>>& datasets) const;
  absl::StatusOr<Pipeline> LoadPipeline(uint64_t id,
                                        std::string_view stored) const;

  absl::StatusOr<Dataset> NewDataset(const IngestOptions& options);
  // ALREADY_EXISTS if a source has it.
  absl::StatusOr<std::unique_ptr<Catalog::Claim>> ClaimNewName(
      std::string_view name);
  // store_mixtures.cc.
  static absl::StatusOr<Dataset> LoadMixture(
      uint64_t id, std::string_view stored,
      const std::map<uint64_t, std::shared_ptr<const Dataset>>& sources);
  // store_pipelines.cc.
  absl::Status CheckStillThere(const Pipeline& pipeline) const;
  absl::Status WritePipeline(Pipeline pipeline);
  void Publish(Pipeline pipeline);

  // store_delete.cc.
  std::vector<std::shared_ptr<const Dataset>> UsersOf(
      const Dataset& source) const;
  absl::StatusOr<std::vector<uint64_t>> Remove(
      const std::vector<std::shared_ptr<const Dataset>>& sources,
      const std::vector<std::shared_ptr<const Pipeline>>& pipelines);
  // The sources whose deletion a crash or a full disk has cut short.
  absl::StatusOr<std::vector<uint64_t>> Garbage() const;
  absl::Status CollectGarbage();

  std::unique_ptr<Database> database_;
  Catalog catalog_;
  RunLog runs_;
  ScoreLog scores_;
  std::atomic<uint64_t> next_id_ = 1;
  // Held to delete anything, and to store what depends on a dataset.
  absl::Mutex links_mutex_;
  std::atomic<bool> has_garbage_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_STORE_H_
