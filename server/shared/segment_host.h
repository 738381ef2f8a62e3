#ifndef CROUPIER_SERVER_SHARED_SEGMENT_HOST_H_
#define CROUPIER_SERVER_SHARED_SEGMENT_HOST_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "base/descriptor.h"
#include "proto/croupier.pb.h"
#include "server/shared/handover_socket.h"
#include "server/shared/segment.h"

namespace croupier {

// Makes segments within a budget, hands each to the client that shows its
// ticket, and watches the clients' sockets. A segment lives for as long as a
// stream has a lease on it, and after that until its client leaves or its room
// is needed. Thread-safe.
class SegmentHost {
 public:
  struct Stats {
    int64_t bytes = 0;
    int64_t streams = 0;
  };

  // A host that has no budget, or that cannot listen, offers no segments.
  explicit SegmentHost(int64_t budget);
  ~SegmentHost();

  int64_t budget() const { return budget_; }
  Stats stats() const;

  // Returns a lease on a segment for frames of `frame_bytes` that have about
  // `frame_batches` each, and describes the segment in `info`. Returns null if
  // the stream has to do without.
  std::unique_ptr<Lease> Offer(const v1::SegmentRequest& request,
                               int64_t frame_bytes, int64_t frame_batches,
                               v1::SegmentInfo& info);

 private:
  absl::Status Listen();
  void Serve();
  void Claim(std::string_view ticket, Descriptor& socket);
  std::vector<std::shared_ptr<Segment>> Segments() const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns whether a new segment of `bytes` fits, once the segments that no
  // stream is using have made way for it.
  bool MakeRoom(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int64_t budget_;
  const std::string scope_;
  Descriptor events_;
  Descriptor stop_;

  mutable absl::Mutex mutex_;
  std::vector<std::weak_ptr<Segment>> segments_ ABSL_GUARDED_BY(mutex_);
  // The segments that have been claimed, by their sockets.
  absl::flat_hash_map<int, std::shared_ptr<Segment>> claimed_
      ABSL_GUARDED_BY(mutex_);

  // This is null if the host offers no segments.
  std::unique_ptr<HandoverSocket> handover_;
  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SHARED_SEGMENT_HOST_H_
