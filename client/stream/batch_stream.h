#ifndef CROUPIER_CLIENT_STREAM_BATCH_STREAM_H_
#define CROUPIER_CLIENT_STREAM_BATCH_STREAM_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "client/connection/call.h"
#include "proto/croupier.pb.h"
#include "samples/block.h"

namespace croupier {

// The answer to one Stream request, over one transport: a header, and then
// blocks of batches. It does not retry, and knows nothing of the deal. A
// WorkerStream does both, so every transport resumes and is checked alike.
class BatchStream {
 public:
  virtual ~BatchStream() = default;

  // Sends the request, and returns the server's header. Call it once, first.
  virtual absl::StatusOr<v1::StreamHeader> Open(
      const v1::StreamRequest& request) = 0;

  struct Read {
    std::shared_ptr<const Block> block;
    // The step of the block's first batch, as the server counts it.
    int64_t step = 0;
  };

  // Waits for the next whole batches, which have the header's `schema`. Fails
  // with DATA_LOSS if the stream ends first. Every error is final.
  virtual absl::StatusOr<Read> Next(
      const std::shared_ptr<const v1::Schema>& schema) = 0;

  // Returns how the batches come. Call it after Open.
  virtual v1::StreamTransport transport() const = 0;

  // Returns whether the server puts the next batches in place by itself, so
  // that calling Next early gains nothing.
  virtual bool server_reads_ahead() const { return false; }

  // Makes Open and Next fail, also while they wait. It is the only method that
  // another thread may call.
  virtual void Cancel() = 0;

 protected:
  // Returns the batches that `frame` completes, with any buckets that it lists.
  static absl::StatusOr<Read> Completed(std::shared_ptr<const Block> block,
                                        int64_t step,
                                        const v1::StreamResponse& frame);
};

// Returns a new stream to a server that `route` chooses, for a job that has
// `streams` streams in all. A maker belongs to one worker, and may keep memory
// from one of its streams to the next.
using BatchStreamMaker =
    std::function<std::unique_ptr<BatchStream>(Route route, int64_t streams)>;

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_BATCH_STREAM_H_
