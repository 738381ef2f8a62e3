#ifndef CROUPIER_CLIENT_CONNECTION_SEGMENT_POOL_H_
#define CROUPIER_CLIENT_CONNECTION_SEGMENT_POOL_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/connection/mapped_segment.h"

namespace croupier {

// Keeps a connection's segments from one stream to the next, since fresh memory
// costs both processes a page fault every 4 KiB. Thread-safe.
class SegmentPool {
 public:
  SegmentPool();

  // See LocalSocketScope.
  const std::string& scope() const { return scope_; }

  // Returns a spare segment, or else one that has no memory yet. Returns null
  // if the next stream should not ask for shared memory.
  std::shared_ptr<MappedSegment> Take();

  // Keeps a segment that no stream will write to again.
  void Keep(std::shared_ptr<MappedSegment> segment);

  // Notes how a handover went. One may fail because its server has just died,
  // but after two failures in a row the next streams do not try.
  void NoteHandover(bool succeeded);

 private:
  const std::string scope_;
  // MappedSegment::Mutex() guards these three.
  std::vector<std::shared_ptr<MappedSegment>> spare_;
  int64_t failures_ = 0;
  absl::Time failed_ = absl::InfinitePast();
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_SEGMENT_POOL_H_
