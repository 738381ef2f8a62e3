// The C++ client. See docs/reference/api.md.
//
//   croupier::Client client;
//   auto reader = client.Read({.source = "fashion", .batch_size = 256});
//   while (true) {
//     absl::StatusOr<std::optional<croupier::Batch>> batch = (*reader)->Next();
//     if (!batch.ok() || !batch->has_value()) break;
//     Train(**batch);
//   }

#ifndef CROUPIER_CLIENT_CLIENT_H_
#define CROUPIER_CLIENT_CLIENT_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/appender.h"
#include "client/batch.h"
#include "client/options.h"
#include "client/reader.h"
#include "proto/curator.pb.h"
#include "proto/history.pb.h"
#include "proto/link.pb.h"
#include "proto/selector.pb.h"

namespace croupier {

// Thread-safe; copies share a connection. Every call blocks, tries again while
// the server is away (see ClientOptions), and keeps the server's code and
// message in its error.
class Client {
 public:
  // The client does not connect until its first call.
  explicit Client(const ClientOptions& options = {});

  // Returns once the server has accepted the settings and pinned the length.
  absl::StatusOr<std::unique_ptr<Reader>> Read(
      const ReaderOptions& options) const;

  // Returns the servers of the pool as this client's readers of `source` have
  // found them. The list is empty if the client uses no pool.
  std::vector<PoolMember> DescribePool(const std::string& source) const;

  // Stores all that `write` writes, or nothing if it or anything else fails,
  // and creates the dataset if there is none. After a broken connection `write`
  // is called again, and must start from the beginning.
  absl::StatusOr<v1::AppendReceipt> Append(const AppendOptions& options,
                                           const Appender::Writer& write) const;
  absl::StatusOr<v1::AppendReceipt> Append(const AppendOptions& options,
                                           const v1::Samples& samples) const;

  // Adds files to a linked dataset, which reads them where they lie. Relative
  // paths count from this process's working folder. The answer has the receipt
  // and any notes for the user.
  absl::StatusOr<v1::LinkResponse> Link(
      v1::LinkRequest request,
      const std::function<void(std::string_view pass, double done)>& progress =
          nullptr) const;

  // Returns the samples with these keys, in this order. Fails with NOT_FOUND,
  // naming the key, if one is missing.
  absl::StatusOr<SampleSet> Get(
      std::string_view source, std::span<const int64_t> keys,
      const std::optional<v1::Columns>& columns = {}) const;

  absl::StatusOr<v1::SourceInfo> CreateDataset(
      std::string_view dataset, const v1::Schema& schema,
      const v1::PartitionRule& partition_rule = {}) const;
  absl::StatusOr<std::vector<v1::SourceInfo>> List() const;
  absl::StatusOr<v1::SourceInfo> Describe(std::string_view source) const;
  // Like Describe, but adds a selection's label counts, which may take a pass
  // over its labels.
  absl::StatusOr<v1::SourceInfo> DescribeWithCounts(
      std::string_view source) const;
  absl::Status Delete(std::string_view source) const;
  // Deletes the source, and also the sources and pipelines that use it.
  absl::Status ForceDelete(std::string_view source) const;

  // Makes a selection. The request may have any number of keys. `write`, if
  // given, sends further keys in requests that have nothing else. After a
  // broken connection `write` is called again, and must start from the
  // beginning.
  using KeySink = std::function<absl::Status(const v1::SelectRequest&)>;
  absl::StatusOr<v1::SelectResponse> Select(
      const v1::SelectRequest& request,
      const std::function<absl::Status(const KeySink&)>& write = nullptr) const;

  absl::StatusOr<v1::SourceInfo> Mix(const v1::MixRequest& request) const;

  // These two make a source of packs or of buckets, and return once the server
  // has read the lengths of all the documents.
  absl::StatusOr<v1::PackResponse> Pack(const v1::PackRequest& request) const;
  absl::StatusOr<v1::PackResponse> Bucket(
      const v1::BucketRequest& request) const;

  // Makes an annotation. The request may have any number of samples and label
  // names. `write`, if given, sends further ones in requests that have nothing
  // else. After a broken connection `write` is called again, and must start
  // from the beginning.
  using ValueSink = std::function<absl::Status(const v1::AnnotateRequest&)>;
  absl::StatusOr<v1::AnnotateResponse> Annotate(
      const v1::AnnotateRequest& request,
      const std::function<absl::Status(const ValueSink&)>& write =
          nullptr) const;

  // Returns the keys of the samples that have these text ids, of which there
  // may be any number.
  absl::StatusOr<v1::FoundKeys> FindKeys(
      const v1::FindKeysRequest& request) const;

  // Returns statistics of the source's columns, once the server has read them.
  absl::StatusOr<v1::ValueStats> DescribeValues(
      std::string_view source,
      const std::optional<v1::Columns>& columns = {}) const;

  // Stores scores, and waits for the disk, so a training loop should use a
  // ScoreReporter. Any number of keys may be given, and each group of 131,072
  // is stored whole or not at all.
  absl::Status ReportScores(const v1::ScoreReport& report) const;
  // Returns the score of each key, or NaN for a key that has none.
  absl::StatusOr<std::vector<float>> GetScores(
      std::string_view source, std::string_view name,
      std::span<const int64_t> keys) const;
  absl::StatusOr<std::vector<std::string>> ListScores(
      std::string_view source) const;
  absl::Status DeleteScores(std::string_view source,
                            std::string_view name) const;

  absl::StatusOr<v1::PipelineInfo> CreatePipeline(
      const v1::PipelineSettings& settings) const;
  absl::StatusOr<std::vector<v1::PipelineInfo>> ListPipelines() const;
  absl::StatusOr<v1::PipelineInfo> DescribePipeline(
      std::string_view pipeline) const;
  absl::Status DeletePipeline(std::string_view pipeline) const;
  // Fires a trigger, but only once for each `request_id`. If that is empty, the
  // client makes one up.
  absl::StatusOr<v1::TriggerInfo> Trigger(
      std::string_view pipeline, std::string_view request_id = "") const;
  // Fails with DEADLINE_EXCEEDED if the trigger has not fired within `timeout`.
  absl::StatusOr<v1::TriggerInfo> WaitForTrigger(
      std::string_view pipeline, int64_t trigger,
      absl::Duration timeout = absl::InfiniteDuration()) const;

  absl::StatusOr<std::vector<v1::RunInfo>> ListRuns() const;
  absl::Status DeleteRun(std::string_view run) const;

  // Returns where the ranks of a job with these options get the key in their
  // first epoch. The options must name no run, and their rank plays no part.
  absl::StatusOr<v1::Explanation> Explain(const ReaderOptions& options,
                                          int64_t key) const;
  // Returns every step of the run that has dealt the key.
  absl::StatusOr<v1::Explanation> ExplainRun(std::string_view run,
                                             int64_t key) const;
  absl::StatusOr<std::vector<v1::Leg>> ListLegs(std::string_view run) const;
  // Calls `take` with each rank's batch of a step that the run has dealt.
  absl::StatusOr<v1::FoundStep> Replay(
      const ReplayOptions& options,
      const std::function<absl::Status(int64_t rank, const Batch&)>& take)
      const;
  // Returns the cursor that a reader with these options would have after
  // `steps` steps. A run records the jump once, however many ranks make it.
  absl::StatusOr<std::string> Skip(const ReaderOptions& options,
                                   int64_t steps) const;

  // Returns a cursor with other weights, or one that goes on in another source.
  // A new reader then starts from that cursor.
  absl::StatusOr<v1::CursorInfo> Reweight(
      const v1::ReweightRequest& request) const;
  // Returns how much each source of a mixture has given before the cursor.
  absl::StatusOr<v1::CursorInfo> DescribeCursor(std::string_view source,
                                                std::string_view cursor) const;

  absl::StatusOr<v1::Stats> GetStats() const;
  // Returns the ranks of one run, or of all runs if `run` is empty.
  absl::StatusOr<std::vector<v1::RankInfo>> ListRanks(
      std::string_view run = "") const;

  // Checks all of a source. The client must have exactly one address. Damage
  // does not fail the call, but is listed in the answer, which stops after
  // about a thousand faults.
  absl::StatusOr<v1::VerifyResponse> Verify(std::string_view source) const;

  // Makes a backup, and returns once it is verified. The server then keeps only
  // the newest `keep` backups, or all of them if `keep` is 0.
  absl::StatusOr<v1::BackupInfo> CreateBackup(int64_t keep = 0) const;
  absl::StatusOr<v1::ListBackupsResponse> ListBackups() const;

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CLIENT_H_
