// The calls that create, list, describe and delete. They may block on the disk.

#ifndef CROUPIER_SERVER_ADMIN_H_
#define CROUPIER_SERVER_ADMIN_H_

#include "absl/status/status.h"
#include "proto/croupier.pb.h"
#include "storage/partition_cache.h"
#include "storage/store.h"

namespace croupier {

// Thread-safe. Each method answers the call of that request.
class Admin {
 public:
  Admin(Store& store, PartitionCache& cache) : store_(store), cache_(cache) {}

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

 private:
  Store& store_;
  PartitionCache& cache_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_ADMIN_H_
