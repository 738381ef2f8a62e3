#ifndef CROUPIER_SERVER_REPLICA_FOLLOWER_H_
#define CROUPIER_SERVER_REPLICA_FOLLOWER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/time.h"
#include "server/replica/remote_primary.h"
#include "storage/replica/copy.h"

namespace croupier {

// Keeps a replica's copy up to date, on a thread of its own. It never gives up,
// and writes each new kind of failure to standard error once. Thread-safe.
class Follower {
 public:
  // These are called on the follower's thread.
  struct Listener {
    std::function<void(std::span<const uint64_t> sources)> deleted;
    // This is called once, when a replica that had no copy has got its first.
    std::function<void()> ready;
  };

  // Opens the data folder, and does not wait for the primary.
  static absl::StatusOr<std::unique_ptr<Follower>> Open(
      const std::string& folder, const PrimaryOptions& options);
  ~Follower() { Stop(); }

  Store& store() const { return copy_->store(); }

  // Only one thread may call these two, and it may start the follower once.
  void Start(Listener listener);
  void Stop();

  v1::ReplicaInfo Describe() const;

 private:
  Follower(const std::string& address, std::unique_ptr<RemotePrimary> primary,
           std::unique_ptr<Copy> copy);

  void Follow(const Listener& listener);
  void Report(const absl::Status& status, absl::Time begun);

  const std::string address_;
  const std::unique_ptr<RemotePrimary> primary_;
  const std::unique_ptr<Copy> copy_;

  mutable absl::Mutex mutex_;
  bool has_copy_ ABSL_GUARDED_BY(mutex_);
  // The copy has all that the primary had committed at this time.
  absl::Time current_at_ ABSL_GUARDED_BY(mutex_);
  absl::Status problem_ ABSL_GUARDED_BY(mutex_);

  absl::Notification stopped_;
  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_REPLICA_FOLLOWER_H_
