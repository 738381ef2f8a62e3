#include "server/streams/stream_frames.h"

#include "base/status.h"
#include "server/streams/message_sink.h"

namespace croupier {

absl::StatusOr<std::optional<Frame<v1::StreamResponse>>> StreamFrames::Next() {
  const Deal& deal = reader_.plan().deal;
  const Cursor& start = deal.start();
  const v1::Schema& schema = reader_.plan().columns->schema();
  Frame<v1::StreamResponse> frame;
  v1::StreamResponse& message = frame.message;
  if (!std::exchange(header_sent_, true)) {
    v1::StreamHeader& header = *message.mutable_header();
    *header.mutable_schema() = schema;
    header.set_samples(start.length);
    header.set_epoch(start.epoch);
    header.set_steps(deal.steps());
    header.set_cursor(start.Encode());
    if (leg_) header.set_leg(*leg_);
    return frame;
  }
  if (reader_.done()) return std::nullopt;

  v1::Samples& samples = *message.mutable_samples();
  MessageSink sink(schema, samples);
  CROUPIER_ASSIGN_OR_RETURN(BatchFrame read, reader_.Next(sink));
  sink.Finish(read.filled.started);
  samples.set_more(read.batches == 0);
  frame.charge = std::move(read.filled.charge);
  frame.samples = read.filled.finished;
  frame.bytes = read.filled.bytes;
  if (read.batches == 0) return frame;
  message.set_batches(read.batches);
  message.set_step(start.step + read.step);
  message.set_global_step(start.global_step + read.step);
  message.set_padding(deal.HandAt(read.step).padding);
  message.set_cursor(
      deal.After(deal.StepOf(reader_.batches_read() - 1) + 1).Encode());
  return frame;
}

}  // namespace croupier
