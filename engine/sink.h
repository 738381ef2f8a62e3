#ifndef CROUPIER_ENGINE_SINK_H_
#define CROUPIER_ENGINE_SINK_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "base/helpers.h"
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

  // A sink whose memory has a fixed size, and a budget of its own, returns how
  // many bytes of samples it takes. The first piece of a large sample has that
  // many bytes of values, and the other buffers' entries besides. Any other
  // sink returns 0, and its frames are sized by the cache's budget.
  virtual int64_t room() const { return 0; }

  // Returns the threads that may help to make this frame. A sink that has any
  // must keep what Extend returns valid until the frame is complete.
  virtual Helpers helpers() const { return {}; }

  // Returns uninitialised room for the next `bytes` of a buffer, aligned for
  // its type. It stays valid until the next call. `bytes` is above 0. `field`
  // indexes the fields that were asked for, and is 0 for the other buffers.
  // The engine finishes one buffer before it starts the next. It never reads
  // what it has written, so a client may share the memory.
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
