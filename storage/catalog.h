#ifndef CROUPIER_STORAGE_CATALOG_H_
#define CROUPIER_STORAGE_CATALOG_H_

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
#include "storage/datasets/dataset.h"
#include "storage/pipelines/pipeline.h"

namespace croupier {

// The sources and pipelines by name, in memory, and who may change them.
// Thread-safe.
class Catalog {
 public:
  // The sole right to change what a name stands for, until destroyed.
  class Claim {
   public:
    Claim(Catalog& catalog, std::string_view name)
        : catalog_(catalog), name_(name) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    // Null removes the dataset.
    void Publish(std::shared_ptr<const Dataset> dataset);

   private:
    Catalog& catalog_;
    const std::string name_;
  };

  // NOT_FOUND if there is none.
  absl::StatusOr<std::shared_ptr<const Dataset>> Find(
      std::string_view name) const;

  // Up to `limit` datasets whose names sort after `after`.
  std::vector<std::shared_ptr<const Dataset>> List(std::string_view after,
                                                   size_t limit) const;

  // ABORTED while another claim on the name lives.
  absl::StatusOr<std::unique_ptr<Claim>> ClaimName(std::string_view name);

  // As Find and List.
  absl::StatusOr<std::shared_ptr<const Pipeline>> FindPipeline(
      std::string_view name) const;
  std::vector<std::shared_ptr<const Pipeline>> ListPipelines(
      std::string_view after, size_t limit) const;
  // Null removes the pipeline.
  void PublishPipeline(const std::string& name,
                       std::shared_ptr<const Pipeline> pipeline);

  // `changed` is called after each change, and must not use the catalog. It
  // replaces the one before.
  void Watch(std::function<void()> changed);

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Dataset>, std::less<>> datasets_
      ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<const Pipeline>, std::less<>> pipelines_
      ABSL_GUARDED_BY(mutex_);
  std::function<void()> changed_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string, std::less<>> claimed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_CATALOG_H_
