#ifndef CROUPIER_CLIENT_APPENDER_H_
#define CROUPIER_CLIENT_APPENDER_H_

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "client/options.h"

namespace croupier {

class Call;
class Connection;
class MappedSegment;
class SegmentPool;

// Takes the samples of one Client::Append. Not thread-safe.
class Appender {
 public:
  using Writer = std::function<absl::Status(Appender&)>;

  ~Appender();

  // Sends any number of samples, of any size within the limits. Blocks while
  // the server is behind.
  absl::Status Write(const v1::Samples& samples);

  // Declares label names, for a schema with named labels. Label i of this
  // append stands for the i-th name given, and must be named before it is
  // written.
  absl::Status NameLabels(std::span<const std::string> names);

 private:
  friend class Client;

  static absl::StatusOr<v1::AppendReceipt> Run(Connection& connection,
                                               AppendOptions options,
                                               const Writer& write);
  Appender(std::unique_ptr<Call> call, const AppendOptions& options,
           SegmentPool* segments);

  absl::StatusOr<v1::AppendReceipt> Try(const Writer& write);
  absl::Status AskForSegment();
  absl::Status SendSamples(v1::Samples samples);
  absl::Status Send(const v1::AppendRequest& request);
  absl::StatusOr<v1::AppendResponse> Ask(const v1::AppendRequest& request);
  absl::Status Ended();

  const AppendOptions& options_;
  const std::unique_ptr<Call> call_;
  bool accepted_ = false;
  // `segments_` is null if this upload is not to ask for shared memory again.
  SegmentPool* segments_;
  std::shared_ptr<MappedSegment> segment_;
  int64_t sent_bytes_ = 0;
  // The first error is kept, so that a writer that overlooks it does not get a
  // commit.
  absl::Status failure_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_APPENDER_H_
