#ifndef CROUPIER_SERVER_STREAMS_MESSAGE_SINK_H_
#define CROUPIER_SERVER_STREAMS_MESSAGE_SINK_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/strings/cord.h"
#include "engine/sink.h"
#include "proto/samples.pb.h"

namespace croupier {

// Has the engine gather straight into a Samples message. The values become
// Cords, which gRPC sends with no further copy.
class MessageSink final : public Sink {
 public:
  // `out` must be empty, and must outlive the sink. It gets a column for each
  // of `schema`'s fields.
  MessageSink(const v1::Schema& schema, v1::Samples& out);

  char* Extend(Buffer buffer, int field, int64_t bytes) override;
  bool Borrow(int field, std::string_view value,
              const std::shared_ptr<const Partition>& owner) override;

  // Completes the message, in which `count` samples start.
  void Finish(int64_t count);

 private:
  v1::Samples& out_;
  // The stretches of each field's values. A Cord may copy what is appended to
  // it, so they are joined only once they have been filled.
  std::vector<std::vector<absl::Cord>> values_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_MESSAGE_SINK_H_
