#ifndef CROUPIER_ENGINE_SINK_H_
#define CROUPIER_ENGINE_SINK_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "samples/partition.h"

namespace croupier {

// The plain buffers that hold some samples, by column. Each has one entry for
// each sample, except kValues, which has a field's values end to end.
enum class Buffer : uint8_t {
  kKeys,        // int64_t
  kLabels,      // int64_t
  kTimestamps,  // int64_t
  kWeights,     // float
  kSources,     // int32_t
  // Each field has its own of the last three.
  kNulls,    // One byte, which is 1 for a null.
  kLengths,  // uint32_t, in rows or bytes, for a variable field.
  kValues,
};

// Owns the memory of one frame. The engine gathers straight into it, so a
// transport chooses where samples land, and they are copied once.
class Sink {
 public:
  virtual ~Sink() = default;

  // Returns uninitialised room for the next `bytes` of a buffer, aligned for
  // its type. It stays valid until the next call. `bytes` is above 0. `field`
  // indexes the fields that were asked for, and is 0 for the other buffers.
  virtual char* Extend(Buffer buffer, int field, int64_t bytes) = 0;

  // Adds a large value to a field's kValues. The value lives as long as `owner`
  // does, so a sink may keep both in place of a copy. Returns whether it did.
  virtual bool Borrow(int field, std::string_view value,
                      const std::shared_ptr<const Partition>& /*owner*/) {
    std::memcpy(Extend(Buffer::kValues, field, std::ssize(value)), value.data(),
                value.size());
    return false;
  }
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_SINK_H_
