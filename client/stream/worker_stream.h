#ifndef CROUPIER_CLIENT_STREAM_WORKER_STREAM_H_
#define CROUPIER_CLIENT_STREAM_WORKER_STREAM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "client/connection/connection.h"
#include "client/connection/retrier.h"
#include "client/stream/batch_stream.h"
#include "order/deal.h"
#include "samples/block.h"

namespace croupier {

// One item from a WorkerStream, which yields the start of an epoch, then that
// epoch's blocks, and so on. A delivery with neither member set marks the end.
struct Delivery {
  struct Epoch {
    Deal deal;
    std::shared_ptr<const v1::Schema> schema;
    // The epoch's leg in the run's history, if it has one.
    std::optional<int64_t> leg;
    std::vector<std::string> notes;
  };

  std::optional<Epoch> epoch;
  std::shared_ptr<const Block> block;
  // How the block came, or how the epoch's blocks will come if that is known.
  v1::StreamTransport transport = v1::TRANSPORT_UNKNOWN;
};

// One worker's batches, across epochs and broken connections. Only Cancel and
// SetAwaitedSince are thread-safe.
class WorkerStream {
 public:
  // `request` is that of the first epoch, and its `max_steps` holds for each
  // epoch. If `epochs` is 0, the epochs never end.
  WorkerStream(std::shared_ptr<Connection> connection,
               v1::StreamRequest request, int64_t epochs,
               BatchStreamMaker make_stream);

  // Blocks. Do not call it after an error.
  absl::StatusOr<Delivery> Next();

  // Returns whether the epoch has more than `batches` to come, and the server
  // puts them in place by itself.
  bool ServerReadsAhead(int64_t batches) const;

  // Makes Next fail with CANCELLED.
  void Cancel();

  // See Retrier::SetAwaitedSince.
  void SetAwaitedSince(absl::Time time) { retrier_.SetAwaitedSince(time); }

 private:
  absl::StatusOr<Delivery> TryNext();
  absl::StatusOr<Delivery> StartEpoch();
  absl::StatusOr<Delivery> ReadBlock(const Delivery::Epoch& epoch);
  absl::StatusOr<v1::StreamHeader> Open(const v1::StreamRequest& request,
                                        Route route);
  void SetStream(std::unique_ptr<BatchStream> stream);

  const std::shared_ptr<Connection> connection_;
  const BatchStreamMaker make_stream_;
  absl::Notification cancelled_;
  Retrier retrier_;

  v1::StreamRequest request_;
  int64_t epochs_left_;
  std::optional<Delivery::Epoch> epoch_;
  // How many of this worker's batches of the epoch have arrived whole.
  int64_t received_ = 0;

  // Only the thread that calls Next changes `stream_`, so that thread reads it
  // without the lock.
  absl::Mutex stream_mutex_;
  std::unique_ptr<BatchStream> stream_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_STREAM_WORKER_STREAM_H_
