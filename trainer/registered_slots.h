#ifndef CROUPIER_TRAINER_REGISTERED_SLOTS_H_
#define CROUPIER_TRAINER_REGISTERED_SLOTS_H_

#include <map>
#include <memory>

#include "samples/block.h"
#include "trainer/device.h"

namespace croupier {

// Registers a reader's slots of shared memory with a device, each the first
// time that it is used, so that batches can be copied straight out of them. Not
// thread-safe.
class RegisteredSlots {
 public:
  explicit RegisteredSlots(Device& device) : device_(device) {}

  // Returns whether the device can copy from `slot`. It can for as long as a
  // batch of the slot's segment lives, and this object does.
  bool Add(const ReusedMemory& slot);

 private:
  struct Segment {
    // The memory stays mapped until all its slots are unregistered.
    std::shared_ptr<const void> mapping;
    std::map<const char*, std::shared_ptr<void>> slots;
  };

  Device& device_;
  std::map<const void*, Segment> segments_;
  bool refused_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_REGISTERED_SLOTS_H_
