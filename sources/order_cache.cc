#include "sources/order_cache.h"

#include "absl/strings/str_cat.h"

namespace croupier {

std::shared_ptr<const EpochOrder> OrderCache::OrderOf(const Layout& layout,
                                                      const Cursor& name,
                                                      const Recut& cut) {
  auto make = [&] { return EpochOrder(layout, name.shuffle, name.epoch, cut); };
  // A tiny source of a mixture has a new order every few samples, and such an
  // order is not worth the lock.
  constexpr int64_t kFewSamples = 128;
  if (layout.samples() <= kFewSamples)
    return std::make_shared<const EpochOrder>(layout, name.shuffle, name.epoch,
                                              cut);
  return Shared<EpochOrder>(absl::StrCat("order ", name.OrderName()), make);
}

std::shared_ptr<const Interleave> OrderCache::InterleaveOf(
    const Fingerprint& identity, std::span<const Phase> phases,
    int64_t samples) {
  return Shared<Interleave>("interleave " + identity.Hex(),
                            [&] { return Interleave(phases, samples); });
}

std::shared_ptr<OrderCache::Entry> OrderCache::EntryOf(
    const std::string& name) {
  absl::MutexLock lock(mutex_);
  if (entries_.size() >= sweep_at_) {
    absl::erase_if(entries_,
                   [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * entries_.size() + 64;
  }
  std::weak_ptr<Entry>& known = entries_[name];
  std::shared_ptr<Entry> entry = known.lock();
  if (!entry) known = entry = std::make_shared<Entry>();
  return entry;
}

}  // namespace croupier
