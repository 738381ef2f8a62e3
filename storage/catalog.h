#ifndef CROUPIER_STORAGE_CATALOG_H_
#define CROUPIER_STORAGE_CATALOG_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "sources/partitioned_source.h"
#include "storage/pipelines/pipeline.h"

namespace croupier {

// Holds the sources and pipelines in memory by name, and tracks who may change
// them. Thread-safe.
class Catalog {
 public:
  // A claim is the sole right to change what a name stands for. It lasts until
  // it is destroyed.
  class Claim {
   public:
    Claim(Catalog& catalog, std::string_view name)
        : catalog_(catalog), name_(name) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    // Makes the name stand for `source`, or frees the name if `source` is null.
    void Publish(std::shared_ptr<const Source> source);

   private:
    Catalog& catalog_;
    const std::string name_;
  };

  // Fails with NOT_FOUND if no source has the name.
  absl::StatusOr<std::shared_ptr<const Source>> Find(
      std::string_view name) const;

  // Finds a source that has keys and partitions: see Source::AsPartitioned.
  absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindPartitioned(
      std::string_view name) const;

  // Returns up to `limit` sources whose names sort after `after`.
  std::vector<std::shared_ptr<const Source>> List(std::string_view after,
                                                  size_t limit) const;

  // Fails with ABORTED while another claim on the name lives.
  absl::StatusOr<std::unique_ptr<Claim>> ClaimName(std::string_view name);

  // Returns whether the name has a pipeline's form, and is no source's name.
  bool MeansPipeline(std::string_view name) const;

  // These two are like Find and List, for pipelines.
  absl::StatusOr<std::shared_ptr<const Pipeline>> FindPipeline(
      std::string_view name) const;
  std::vector<std::shared_ptr<const Pipeline>> ListPipelines(
      std::string_view after, size_t limit) const;
  // Makes the name stand for `pipeline`, or frees the name if `pipeline` is
  // null.
  void PublishPipeline(const std::string& name,
                       std::shared_ptr<const Pipeline> pipeline);

  // Replaces all the sources and pipelines in one step.
  void PublishAll(
      const std::vector<std::shared_ptr<const Source>>& sources,
      const std::vector<std::shared_ptr<const Pipeline>>& pipelines);

  // Has `changed` called after each change, in place of any earlier callback.
  // It must not use the catalog.
  void Watch(std::function<void()> changed);

  // Returns an id for a new source or pipeline.
  uint64_t NewId() { return next_id_++; }
  uint64_t last_id() const { return next_id_ - 1; }
  // Keeps NewId from returning `id`. Call it only while the store is loaded.
  void ReserveId(uint64_t id) {
    next_id_ = std::max<uint64_t>(next_id_, id + 1);
  }

  // This mutex is held to delete anything, and to store anything that depends
  // on a source, so that nothing comes to depend on a source that is being
  // deleted.
  absl::Mutex& links_mutex() ABSL_LOCK_RETURNED(links_mutex_) {
    return links_mutex_;
  }

 private:
  std::atomic<uint64_t> next_id_ = 1;
  absl::Mutex links_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);

  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Source>, std::less<>> sources_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<const Pipeline>, std::less<>> pipelines_
      ABSL_GUARDED_BY(mutex_);
  std::function<void()> changed_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string, std::less<>> claimed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_CATALOG_H_
