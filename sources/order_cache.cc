#include "sources/order_cache.h"

#include <vector>

namespace croupier {

Layout LayoutOf(const std::shared_ptr<const Dataset>& source, int64_t length) {
  if (source->uniform_size > 0)
    return Layout::Uniform(length, source->uniform_size);
  return Layout::Varied(
      length, source->PartitionOf(length - 1) + 1,
      [source](int64_t partition) { return source->Start(partition); });
}

std::shared_ptr<const EpochOrder> Orders::Of(const Layout& layout,
                                             const Cursor& epoch) {
  auto make = [&] {
    return std::make_shared<const EpochOrder>(layout, epoch.shuffle,
                                              epoch.epoch);
  };
  constexpr int64_t kFewPartitions = 256;
  if (layout.uniform_size() > 0 || layout.partitions() <= kFewPartitions)
    return make();
  return std::static_pointer_cast<const EpochOrder>(
      Shared(epoch.OrderName(), make));
}

std::shared_ptr<const Interleave> Orders::Of(const Dataset& mixture) {
  return std::static_pointer_cast<const Interleave>(
      Shared(mixture.identity().Hex(), [&] {
        std::vector<Phase> phases;
        for (const auto& phase : mixture.mixture->record.phases())
          phases.push_back(
              {phase.from(), {phase.shares().begin(), phase.shares().end()}});
        return std::make_shared<const Interleave>(phases, mixture.samples);
      }));
}

std::shared_ptr<const void> Orders::Shared(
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
