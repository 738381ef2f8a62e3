#include "client/connection/segment_pool.h"

#include <utility>

#include "absl/time/clock.h"
#include "base/local_socket.h"

namespace croupier {
namespace {

// The cause may pass, as a lack of descriptors does.
constexpr absl::Duration kRestAfterFailure = absl::Minutes(1);

}  // namespace

SegmentPool::SegmentPool() : scope_(LocalSocketScope()) {}

std::shared_ptr<MappedSegment> SegmentPool::Take() {
  while (true) {
    std::shared_ptr<MappedSegment> segment;
    {
      const std::scoped_lock lock(MappedSegment::Mutex());
      if (absl::Now() < failed_ + kRestAfterFailure) return nullptr;
      if (spare_.empty()) break;
      segment = std::move(spare_.back());
      spare_.pop_back();
    }
    if (!segment->retired()) return segment;
  }
  return MappedSegment::Reserve();
}

void SegmentPool::Keep(std::shared_ptr<MappedSegment> segment) {
  const std::scoped_lock lock(MappedSegment::Mutex());
  spare_.push_back(std::move(segment));
}

void SegmentPool::NoteHandover(bool succeeded) {
  const std::scoped_lock lock(MappedSegment::Mutex());
  failures_ = succeeded ? 0 : failures_ + 1;
  if (failures_ >= 2) failed_ = absl::Now();
}

}  // namespace croupier
