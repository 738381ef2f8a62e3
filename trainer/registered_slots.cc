#include "trainer/registered_slots.h"

namespace croupier {

bool RegisteredSlots::Add(const ReusedMemory& slot) {
  if (slot.bytes.empty() || refused_) return false;
  std::erase_if(segments_, [](const auto& entry) {
    return entry.second.mapping.use_count() == 1;
  });
  Segment& segment = segments_[slot.mapping.get()];
  segment.mapping = slot.mapping;
  std::shared_ptr<void>& registered = segment.slots[slot.bytes.data()];
  if (!registered) registered = device_.Register(slot.bytes);
  refused_ = registered == nullptr;
  return !refused_;
}

}  // namespace croupier
