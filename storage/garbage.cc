#include "storage/garbage.h"

#include <string_view>
#include <vector>

#include "base/status.h"
#include "storage/rocks/keys.h"

namespace croupier {

void Garbage::Mark(uint64_t source, rocksdb::WriteBatch& batch) {
  batch.Put(keys::Garbage() + keys::Number(source), "");
}

absl::Status Garbage::Collect() {
  pending_ = true;
  // The ids are listed first, since an open iterator would keep their files
  // alive.
  std::vector<uint64_t> ids;
  CROUPIER_RETURN_IF_ERROR(database_.Scan(
      keys::Garbage(), [&](std::string_view key, std::string_view) {
        ids.push_back(keys::LastNumber(key));
        return absl::OkStatus();
      }));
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
    for (uint64_t id : ids) {
      CROUPIER_RETURN_IF_ERROR(
          database_.Reclaim(keys::Number(id), keys::Number(id) + '\xff'));
    }
    CROUPIER_RETURN_IF_ERROR(database_.Write(done));
  }
  pending_ = false;
  return absl::OkStatus();
}

void Garbage::Retry() {
  if (!pending_ || !catalog_.links_mutex().try_lock()) return;
  Collect().IgnoreError();
  catalog_.links_mutex().unlock();
}

}  // namespace croupier
