#ifndef CROUPIER_SERVER_APPEND_CALL_H_
#define CROUPIER_SERVER_APPEND_CALL_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "proto/croupier.pb.h"
#include "server/shared/segment_host.h"
#include "storage/store.h"

namespace croupier {

// Handles the messages of one Append call. Destroying it abandons an
// uncommitted append.
class AppendCall {
 public:
  // With no `segments`, every message must hold its own values.
  explicit AppendCall(Store& store, SegmentHost* segments = nullptr)
      : store_(store), segments_(segments) {}

  static bool HasAnswer(const v1::AppendRequest& request) {
    return request.has_begin() || request.has_commit() || request.has_segment();
  }

  // Blocks on the disk. Returns the answer, if one is due. An error or an
  // answer with a receipt ends the call.
  absl::StatusOr<std::optional<v1::AppendResponse>> Handle(
      v1::AppendRequest request);

 private:
  absl::StatusOr<v1::AppendResponse> Begin(
      const v1::AppendRequest::Begin& begin);
  absl::Status AddShared(v1::AppendRequest request);

  Store& store_;
  SegmentHost* const segments_;
  std::unique_ptr<Lease> lease_;
  std::unique_ptr<Ingest> ingest_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_APPEND_CALL_H_
