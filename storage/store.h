#ifndef CROUPIER_STORAGE_STORE_H_
#define CROUPIER_STORAGE_STORE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/annotations/annotation_store.h"
#include "storage/catalog.h"
#include "storage/datasets/dataset_store.h"
#include "storage/garbage.h"
#include "storage/mixtures/mixture_store.h"
#include "storage/outcomes.h"
#include "storage/packings/packing_store.h"
#include "storage/pipelines/pipeline_store.h"
#include "storage/rocks/open_options.h"
#include "storage/runs/run_log.h"
#include "storage/scores/score_log.h"
#include "storage/selections/selection_store.h"

namespace croupier {

// An open data folder. It owns the database, the catalog of names, and one
// object for each kind of thing that is stored. Thread-safe. It must outlive
// every ingest, selection writer and read of a source. Damage on disk is
// DATA_LOSS.
class Store {
 public:
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      const std::string& folder, const OpenOptions& options = {});
  static absl::StatusOr<std::unique_ptr<Store>> Open(
      std::unique_ptr<Database> database);

  bool read_only() const { return database_->read_only(); }
  Database& database() const { return *database_; }
  Catalog& catalog() { return catalog_; }
  const Catalog& catalog() const { return catalog_; }
  Garbage& garbage() { return garbage_; }
  Outcomes& outcomes() { return outcomes_; }

  DatasetStore& datasets() { return datasets_; }
  SelectionStore& selections() { return selections_; }
  const SelectionStore& selections() const { return selections_; }
  AnnotationStore& annotations() { return annotations_; }
  PackingStore& packed() { return packed_; }
  PackingStore& bucketed() { return bucketed_; }
  MixtureStore& mixtures() { return mixtures_; }
  PipelineStore& pipelines() { return pipelines_; }
  RunLog& runs() { return runs_; }
  ScoreLog& scores() { return scores_; }

  // Returns the store that keeps sources of `source`'s kind.
  const SourceStore& StoreOf(const Source& source) const;

  // These two bring a replica's catalog up to date, and only one thread may
  // call them.

  // Tells the readers of each source that `next` lacks that it is deleted, and
  // returns the ids. Call it before the database adopts `next`.
  absl::StatusOr<std::vector<uint64_t>> MarkDeletedIn(const Database& next);
  // Reads the folder's records into the catalog, in one step. Sources whose
  // records are unchanged are kept as they are.
  absl::Status Load();

 private:
  struct Known {
    std::shared_ptr<const Source> source;
    Fingerprint record;
  };

  explicit Store(std::unique_ptr<Database> database)
      : database_(std::move(database)) {}

  absl::StatusOr<std::shared_ptr<const Source>> LoadSource(
      const SourceStore& kind, uint64_t id, std::string_view record,
      const SourceStore::Loaded& loaded);
  absl::StatusOr<std::vector<std::shared_ptr<const Pipeline>>> LoadPipelines();

  const std::unique_ptr<Database> database_;
  Catalog catalog_;
  Garbage garbage_{*database_, catalog_};
  Outcomes outcomes_{*database_};
  PipelineStore pipelines_{*database_, catalog_};
  DatasetStore datasets_{*database_, catalog_, garbage_};
  SelectionStore selections_{*database_, catalog_, pipelines_};
  AnnotationStore annotations_{*database_, catalog_};
  PackingStore packed_{*database_, catalog_, v1::SourceInfo::PACKED};
  PackingStore bucketed_{*database_, catalog_, v1::SourceInfo::BUCKETED};
  MixtureStore mixtures_{*database_, catalog_};
  RunLog runs_{*database_};
  ScoreLog scores_{*database_};
  const std::vector<std::pair<v1::SourceInfo::Kind, const SourceStore*>>
      kinds_ = {{v1::SourceInfo::DATASET, &datasets_},
                {v1::SourceInfo::SELECTION, &selections_},
                {v1::SourceInfo::ANNOTATION, &annotations_},
                {v1::SourceInfo::PACKED, &packed_},
                {v1::SourceInfo::BUCKETED, &bucketed_},
                {v1::SourceInfo::MIXTURE, &mixtures_}};

  // What a replica has loaded, and the ids of what has been deleted since.
  std::map<uint64_t, Known> known_;
  std::set<uint64_t> gone_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_STORE_H_
