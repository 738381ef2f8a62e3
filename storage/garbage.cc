#include "storage/garbage.h"

#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

constexpr size_t kManySources = 32;

}  // namespace

void Garbage::Mark(uint64_t source, rocksdb::WriteBatch& batch) {
  batch.Put(keys::Garbage() + keys::Number(source), "");
}

absl::Status Garbage::Collect() {
  absl::MutexLock lock(mutex_);
  return CollectLocked();
}

absl::Status Garbage::CollectFor(std::span<const uint64_t> sources) {
  for (const uint64_t source : sources) {
    if (!absl::IsNotFound(
            database_.Get(keys::Garbage() + keys::Number(source)).status()))
      return Collect();
  }
  Retry();
  return absl::OkStatus();
}

absl::Status Garbage::CollectLocked() {
  pending_ = true;
  // The ids are listed first, since an open iterator would keep their files
  // alive.
  std::vector<uint64_t> ids;
  {
    // A deletion holds this mutex until nothing uses the keys that it marks.
    absl::MutexLock lock(catalog_.links_mutex());
    CROUPIER_RETURN_IF_ERROR(database_.Scan(
        keys::Garbage(), [&](std::string_view key, std::string_view) {
          ids.push_back(keys::LastNumber(key));
          return absl::OkStatus();
        }));
  }
  // All the sources are erased in one write. Otherwise each compaction would
  // rewrite the keys of those that are still to be erased.
  rocksdb::WriteBatch erase;
  rocksdb::WriteBatch done;
  for (uint64_t id : ids) {
    erase.DeleteRange(keys::Number(id), keys::Number(id) + '\xff');
    done.Delete(keys::Garbage() + keys::Number(id));
  }
  if (!ids.empty()) {
    CROUPIER_RETURN_IF_ERROR(database_.Write(erase));
    // A compaction of recent writes also rewrites the small files of the other
    // sources. Among many sources, a little space is not worth that.
    const bool many = catalog_.List("", kManySources).size() == kManySources;
    for (uint64_t id : ids) {
      CROUPIER_RETURN_IF_ERROR(database_.Reclaim(
          keys::Number(id), keys::Number(id) + '\xff', many ? kMiB : 0));
    }
    CROUPIER_RETURN_IF_ERROR(database_.Write(done));
  }
  pending_ = false;
  return absl::OkStatus();
}

void Garbage::Retry() {
  if (!pending_ || !mutex_.try_lock()) return;
  CollectLocked().IgnoreError();
  mutex_.unlock();
}

}  // namespace croupier
