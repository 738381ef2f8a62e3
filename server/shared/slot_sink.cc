#include "server/shared/slot_sink.h"

#include "absl/log/check.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "samples/buffer_pool.h"

namespace croupier {
namespace {

constexpr int64_t kAlignment = BufferPool::kAlignment;
// The most that a message takes for one extent, and for all but its extents.
constexpr int64_t kExtentBytes = 32;
constexpr int64_t kFrameBytes = 2 * kKiB;

int64_t MostBuffers(const v1::Schema& schema) {
  return 5 + 3 * int64_t{schema.fields_size()};
}

int64_t MostMessageBytes(const v1::Schema& schema) {
  return kFrameBytes + MostBuffers(schema) * kExtentBytes;
}

}  // namespace

// Each buffer may need padding, and the entry of a sample that comes in pieces.
int64_t SlotSink::Overhead(const v1::Schema& schema, int64_t extra) {
  return MostMessageBytes(schema) + extra +
         MostBuffers(schema) * (kAlignment + int64_t{sizeof(int64_t)});
}

SlotSink::SlotSink(const v1::Schema& schema, std::span<char> slot,
                   v1::SharedSamples& out, Helpers helpers, int64_t extra)
    : slot_(slot.first(slot.size() - MostMessageBytes(schema) - extra)),
      helpers_(helpers),
      room_(std::ssize(slot) - Overhead(schema, extra)),
      out_(out) {
  for (int i = 0; i < schema.fields_size(); ++i) out.add_fields();
}

char* SlotSink::Extend(Buffer buffer, int field, int64_t bytes) {
  v1::SharedSamples::Extent& extent = ExtentOf(buffer, field);
  if (extent.bytes() == 0) {
    used_ = CeilDiv(used_, kAlignment) * kAlignment;
    extent.set_offset(used_);
  }
  // The next slot may hold a batch that is in use.
  CHECK_LE(used_ + bytes, std::ssize(slot_));
  char* data = slot_.data() + used_;
  used_ += bytes;
  extent.set_bytes(extent.bytes() + bytes);
  return data;
}

v1::SharedSamples::Extent& SlotSink::ExtentOf(Buffer buffer, int field) {
  switch (buffer) {
    case Buffer::kKeys:
      return *out_.mutable_keys();
    case Buffer::kLabels:
      return *out_.mutable_labels();
    case Buffer::kTimestamps:
      return *out_.mutable_timestamps();
    case Buffer::kWeights:
      return *out_.mutable_weights();
    case Buffer::kSources:
      return *out_.mutable_sources();
    case Buffer::kNulls:
      return *out_.mutable_fields(field)->mutable_nulls();
    case Buffer::kLengths:
      return *out_.mutable_fields(field)->mutable_lengths();
    case Buffer::kValues:
      break;
  }
  return *out_.mutable_fields(field)->mutable_values();
}

}  // namespace croupier
