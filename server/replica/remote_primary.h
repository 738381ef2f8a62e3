#ifndef CROUPIER_SERVER_REPLICA_REMOTE_PRIMARY_H_
#define CROUPIER_SERVER_REPLICA_REMOTE_PRIMARY_H_

#include <atomic>
#include <memory>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/options.h"
#include "storage/replica/downloads.h"

namespace croupier {

class Call;
class Connection;

// A primary that is reached over gRPC. It makes each call once, with no retry.
// One thread makes the calls, and any may use the other methods.
class RemotePrimary final : public Primary {
 public:
  // Fails if the options or their files are wrong, but not if the primary is
  // down.
  static absl::StatusOr<std::unique_ptr<RemotePrimary>> Make(
      const PrimaryOptions& options);
  ~RemotePrimary() override;

  absl::StatusOr<v1::FolderListing> List(
      const v1::ListFilesRequest& request) override;
  absl::StatusOr<v1::FilePiece> Read(
      const v1::ReadFileRequest& request) override;

  // Returns whether the primary answered the last call, and accepted it.
  bool connected() const { return connected_; }

  // Cancels the call that is under way, and all later ones.
  void Stop();

 private:
  explicit RemotePrimary(std::unique_ptr<Connection> connection);

  template <typename Response>
  absl::StatusOr<Response> Ask(std::string_view method,
                               const google::protobuf::MessageLite& request);

  const std::unique_ptr<Connection> connection_;
  std::atomic<bool> connected_ = false;
  absl::Mutex mutex_;
  Call* call_ ABSL_GUARDED_BY(mutex_) = nullptr;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_REPLICA_REMOTE_PRIMARY_H_
