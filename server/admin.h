// Handles the administrative calls, each of which has one answer. The calls may
// block on the disk.

#ifndef CROUPIER_SERVER_ADMIN_H_
#define CROUPIER_SERVER_ADMIN_H_

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "engine/partition_cache.h"
#include "proto/croupier.pb.h"
#include "selector/draw.h"
#include "server/runs/rank_progress.h"
#include "storage/store.h"

namespace croupier {

// Thread-safe. Each Answer handles the call that takes its type of request.
class Admin {
 public:
  // `backups` is the backup folder, or empty if the server has none.
  Admin(Store& store, PartitionCache& cache, std::string backups)
      : store_(store), cache_(cache), backups_(std::move(backups)) {}

  absl::Status Answer(const v1::CreateDatasetRequest& request,
                      v1::SourceInfo& response);
  absl::Status Answer(const v1::ListSourcesRequest& request,
                      v1::ListSourcesResponse& response);
  absl::Status Answer(const v1::DescribeSourceRequest& request,
                      v1::SourceInfo& response);
  absl::Status Answer(const v1::DeleteSourceRequest& request,
                      v1::DeleteSourceResponse& response);
  absl::Status Answer(const v1::ListRunsRequest& request,
                      v1::ListRunsResponse& response);
  absl::Status Answer(const v1::DeleteRunRequest& request,
                      v1::DeleteRunResponse& response);
  absl::Status Answer(const v1::Progress& request,
                      v1::ReportProgressResponse& response);
  absl::Status Answer(const v1::ListRanksRequest& request,
                      v1::ListRanksResponse& response);
  absl::Status Answer(const v1::VerifyRequest& request,
                      v1::VerifyResponse& response);
  absl::Status Answer(const v1::ListBackupsRequest& request,
                      v1::ListBackupsResponse& response);
  absl::Status Answer(const v1::CreateBackupRequest& request,
                      v1::BackupInfo& response,
                      const std::function<bool()>& cancelled);

  const RankProgress& ranks() const { return ranks_; }

 private:
  absl::StatusOr<Counts> CountLabels(
      const std::shared_ptr<const PartitionedSource>& selection);
  absl::Status CheckBackups() const;

  Store& store_;
  PartitionCache& cache_;
  const std::string backups_;
  RankProgress ranks_;

  absl::Mutex counted_mutex_;
  // The label counts of some selections, by id.
  std::map<uint64_t, Counts> counted_ ABSL_GUARDED_BY(counted_mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_ADMIN_H_
