#ifndef CROUPIER_SERVER_SHARED_SLOT_SINK_H_
#define CROUPIER_SERVER_SHARED_SLOT_SINK_H_

#include <cstdint>
#include <span>

#include "engine/sink.h"
#include "proto/croupier.pb.h"

namespace croupier {

// Has the engine gather straight into a slot of shared memory, and notes in a
// message where each buffer lies.
class SlotSink final : public Sink {
 public:
  // Returns how much larger than its room() a slot is. That leaves space at the
  // slot's end for the frame's message, whose cursor and bucket sizes take up
  // to `extra` bytes more than those of a plain stream.
  static int64_t Overhead(const v1::Schema& schema, int64_t extra = 0);

  // `slot` is the slot or its start, and must be larger than the overhead.
  // `out` must outlive the sink, and gets a column for each of `schema`'s
  // fields.
  SlotSink(const v1::Schema& schema, std::span<char> slot,
           v1::SharedSamples& out, Helpers helpers, int64_t extra = 0);

  Helpers helpers() const override { return helpers_; }
  int64_t room() const override { return room_; }
  char* Extend(Buffer buffer, int field, int64_t bytes) override;

 private:
  v1::SharedSamples::Extent& ExtentOf(Buffer buffer, int field);

  // The part of the slot that is for samples.
  const std::span<char> slot_;
  const Helpers helpers_;
  const int64_t room_;
  v1::SharedSamples& out_;
  int64_t used_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SHARED_SLOT_SINK_H_
