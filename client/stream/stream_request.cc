#include "client/stream/stream_request.h"

#include "base/bytes.h"
#include "base/status.h"
#include "base/text.h"
#include "client/launcher.h"
#include "order/request.h"

namespace croupier {

absl::StatusOr<v1::StreamRequest> MakeRequest(const ReaderOptions& options) {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", options.source));
  if (!options.run.empty())
    CROUPIER_RETURN_IF_ERROR(CheckName("run name", options.run));
  CROUPIER_ASSIGN_OR_RETURN(const Topology all,
                            FindTopology(options.rank, options.world_size));
  CROUPIER_ASSIGN_OR_RETURN(
      const Topology topology,
      DataParallel(all, options.replication, options.outer_replication));
  const Seat seat = {
      options.batch_size, topology.world_size,        topology.rank,
      options.workers,    options.worker.value_or(0), options.tail};
  for (const absl::Status& status :
       {seat.Check(), CheckRange("prefetch", options.prefetch, 0, INT32_MAX),
        CheckRange("epochs", options.epochs, 0, INT64_MAX),
        CheckRange("max steps", options.max_steps, 0, INT64_MAX)}) {
    CROUPIER_RETURN_IF_ERROR(status);
  }
  if (options.position && options.cursor) {
    return Invalid("give a position or a cursor, not both");
  }
  v1::StreamRequest request;
  request.set_source(options.source);
  SetSeat(seat, request);
  if (options.seed) request.set_seed(*options.seed);
  if (options.epoch) request.set_epoch(*options.epoch);
  if (options.shuffle) request.set_shuffle(*options.shuffle);
  if (options.window) request.set_window(*options.window);
  if (options.position) request.set_position(*options.position);
  if (options.cursor) {
    // The client checks the cursor too, since a damaged one may not be valid
    // text for a request.
    CROUPIER_RETURN_IF_ERROR(Cursor::Decode(*options.cursor).status());
    request.set_cursor(*options.cursor);
  }
  request.set_takes_buckets(true);
  request.set_run(options.run);
  request.set_follow(options.follow);
  request.set_record(options.recorded ? v1::StreamRequest::REPORTED
                                      : v1::StreamRequest::NONE);
  request.set_max_steps(
      CeilDiv(options.max_steps, options.worker ? 1 : options.workers));
  if (options.columns) *request.mutable_columns() = *options.columns;
  return request;
}

}  // namespace croupier
