#ifndef CROUPIER_SOURCES_ORDER_CACHE_H_
#define CROUPIER_SOURCES_ORDER_CACHE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/base/call_once.h"
#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "base/fingerprint.h"
#include "order/cursor.h"
#include "order/epoch_order.h"
#include "order/interleave.h"

namespace croupier {

// Keeps the orders that streams are using, so that the ranks of a job work each
// out once. An order goes when its last user does. Thread-safe.
class OrderCache {
 public:
  // Returns the shuffle of `layout` with the settings and the epoch of `name`.
  // Equal names must come with equal layouts and cuts.
  std::shared_ptr<const EpochOrder> OrderOf(const Layout& layout,
                                            const Cursor& name,
                                            const Recut& cut = {});

  // Returns the interleave of the mixture that has `identity`.
  std::shared_ptr<const Interleave> InterleaveOf(const Fingerprint& identity,
                                                 std::span<const Phase> phases,
                                                 int64_t samples);

  // Returns what `make` gives, which runs only if nobody is using something of
  // that name. Equal names must come with equal results. A slow `make` delays
  // only the callers that have its name.
  template <typename T>
  std::shared_ptr<const T> Shared(const std::string& name,
                                  absl::FunctionRef<T()> make) {
    const std::shared_ptr<Entry> entry = EntryOf(name);
    absl::call_once(entry->made, [&] {
      entry->value = std::shared_ptr<const T>(new T(make()));
    });
    return {entry, static_cast<const T*>(entry->value.get())};
  }

 private:
  struct Entry {
    absl::once_flag made;
    std::shared_ptr<const void> value;
  };

  std::shared_ptr<Entry> EntryOf(const std::string& name);

  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<Entry>> entries_
      ABSL_GUARDED_BY(mutex_);
  // The entries that have no users are dropped when there are this many in all.
  size_t sweep_at_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_ORDER_CACHE_H_
