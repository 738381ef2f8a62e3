#include "sources/order_cache.h"

namespace croupier {

std::shared_ptr<const EpochOrder> OrderCache::OrderOf(const Layout& layout,
                                                      const Cursor& name) {
  auto make = [&] {
    return std::make_shared<const EpochOrder>(layout, name.shuffle, name.epoch);
  };
  // An order that is quick to make is not worth the lock.
  constexpr int64_t kFewPartitions = 256;
  if (layout.uniform_size() > 0 || layout.partitions() <= kFewPartitions)
    return make();
  return std::static_pointer_cast<const EpochOrder>(
      Shared(name.OrderName(), make));
}

std::shared_ptr<const Interleave> OrderCache::InterleaveOf(
    const Fingerprint& identity, std::span<const Phase> phases,
    int64_t samples) {
  return std::static_pointer_cast<const Interleave>(Shared(identity.Hex(), [&] {
    return std::make_shared<const Interleave>(phases, samples);
  }));
}

std::shared_ptr<const void> OrderCache::Shared(
    const std::string& name,
    absl::FunctionRef<std::shared_ptr<const void>()> make) {
  absl::MutexLock lock(mutex_);
  std::shared_ptr<const void> shared = made_[name].lock();
  if (shared) return shared;
  absl::erase_if(made_,
                 [](const auto& entry) { return entry.second.expired(); });
  made_[name] = shared = make();
  return shared;
}

}  // namespace croupier
