#ifndef CROUPIER_ENGINE_WINDOW_USAGE_H_
#define CROUPIER_ENGINE_WINDOW_USAGE_H_

#include <cstdint>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "engine/partition_cache.h"
#include "sources/order_cache.h"

namespace croupier {

// Adds up the windows that streams are dealing from. A window that several
// streams share counts once, and one whose streams have all stalled does not
// count. Thread-safe.
class WindowUsage {
 public:
  struct Total {
    int64_t bytes = 0;
    int64_t windows = 0;
  };

  // A window counts for as long as its claim lives and keeps being passed to
  // Renew.
  struct Claim;

  // The windows of one view overlap, so together they count for no more than
  // `view_bytes`.
  std::shared_ptr<Claim> Enter(const Fingerprint& window, int64_t bytes,
                               const SourceView& view, int64_t view_bytes);

  // Notes that the claim's window is still in use. Returns the total, which
  // includes that window.
  Total Renew(Claim& claim);

  Total Count();

  // Keeps what the streams in a window have worked out about it.
  OrderCache& derived() { return derived_; }

 private:
  OrderCache derived_;
  absl::Mutex mutex_;
  absl::flat_hash_map<Fingerprint, std::weak_ptr<Claim>> claims_
      ABSL_GUARDED_BY(mutex_);
  Total total_ ABSL_GUARDED_BY(mutex_);
  absl::Time counted_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_WINDOW_USAGE_H_
