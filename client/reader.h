#ifndef CROUPIER_CLIENT_READER_H_
#define CROUPIER_CLIENT_READER_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/batch.h"
#include "client/options.h"

namespace croupier {

class Connection;
class LoopTimer;
class Reporter;

// One rank's batches in step order, from Client::Read. After a broken
// connection it goes on by itself, with nothing lost or repeated. It may
// outlive its client. Only Cancel and SetTimes are thread-safe.
class Reader {
 public:
  ~Reader();

  // Waits for the next batch, and returns nullopt at the end. An error is
  // final, and cursor() then says where a new reader can resume. UNAVAILABLE
  // means that the server stayed away for `retry_timeout`.
  absl::StatusOr<std::optional<Batch>> Next();

  // Returns the cursor that resumes after the last batch that Next returned,
  // however many more have been prefetched.
  std::string cursor() const { return deal_.After(steps_taken_).Encode(); }

  // Returns the columns that the batches have.
  const v1::Schema& schema() const { return *schema_; }

  // These describe the epoch that is being read: its pinned length, and its
  // steps from where the reader entered it. They are the same on every rank.
  int64_t epoch() const { return deal_.start().epoch; }
  int64_t samples() const { return deal_.start().length; }
  int64_t steps() const { return deal_.steps(); }

  // Returns how the last batch came. Before the first, it returns how that one
  // will come, or TRANSPORT_UNKNOWN if its server has yet to be chosen.
  v1::StreamTransport transport() const { return transport_; }

  // Returns the server's warnings about the epoch that the reader was opened
  // in. Of a rank's workers, only worker 0 gets them.
  const std::vector<std::string>& notes() const { return notes_; }

  // Makes Next fail with CANCELLED, even if it is already waiting.
  void Cancel();

  // A reader in a run tells `croupier status` where its caller's time goes. It
  // counts the time inside Next as waiting, and the time between calls as the
  // caller's step. A caller that knows better, such as one that reads ahead on
  // a thread, gives the seconds since the reader was opened here, before the
  // first batch and then about once a second or more. The reader's own
  // measuring then no longer counts. Outside a run, this does nothing.
  void SetTimes(const v1::TimeSplit& seconds);

 private:
  friend class Client;
  struct Worker;

  static absl::StatusOr<std::unique_ptr<Reader>> Open(
      const std::shared_ptr<Connection>& connection,
      const ReaderOptions& options);
  Reader(const Deal& deal, std::shared_ptr<const v1::Schema> schema,
         const ReaderOptions& options);

  absl::StatusOr<std::optional<Batch>> TryNext();
  // Ends a reader of a single worker when a whole epoch has no step for that
  // worker.
  absl::StatusOr<std::optional<Batch>> Idle() const;
  // Returns false after the last epoch.
  absl::StatusOr<bool> NextEpoch();
  // Returns how many batches this reader gives in the current epoch.
  int64_t Batches() const;

  const std::shared_ptr<const v1::Schema> schema_;
  const bool merged_;
  const bool follows_epochs_;
  std::vector<Worker> workers_;
  std::vector<std::string> notes_;

  Deal deal_;
  // The current epoch's leg in the run's history, if it has one.
  std::optional<int64_t> leg_;
  // These two count within the current epoch. They differ if other workers'
  // steps lie between this reader's.
  int64_t batches_taken_ = 0;
  int64_t steps_taken_ = 0;

  int64_t batches_left_;
  absl::Status failure_;
  std::atomic<bool> cancelled_ = false;

  // This is null outside a run.
  std::unique_ptr<LoopTimer> timer_;
  // In a run, the first Next starts the reporter. That keeps a reader that is
  // opened only to pin a length out of `croupier status`.
  std::function<std::unique_ptr<Reporter>()> start_reporter_;
  std::unique_ptr<Reporter> reporter_;
  v1::StreamTransport transport_ = v1::TRANSPORT_UNKNOWN;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_READER_H_
