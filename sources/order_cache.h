#ifndef CROUPIER_SOURCES_ORDER_CACHE_H_
#define CROUPIER_SOURCES_ORDER_CACHE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "order/cursor.h"
#include "order/epoch_order.h"
#include "order/interleave.h"
#include "storage/datasets/dataset.h"

namespace croupier {

// That of the source's first `length` samples.
Layout LayoutOf(const std::shared_ptr<const Dataset>& source, int64_t length);

// The orders that streams are using, so that the ranks of a job work each out
// once. Thread-safe.
class Orders {
 public:
  // `epoch` names the order.
  std::shared_ptr<const EpochOrder> Of(const Layout& layout,
                                       const Cursor& epoch);
  std::shared_ptr<const Interleave> Of(const Dataset& mixture);

 private:
  std::shared_ptr<const void> Shared(
      const std::string& name,
      absl::FunctionRef<std::shared_ptr<const void>()> make);

  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<const void>> made_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_ORDER_CACHE_H_
