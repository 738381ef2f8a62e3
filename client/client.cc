#include "client/client.h"

#include <filesystem>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "client/connection/connection.h"
#include "client/connection/exchange.h"
#include "samples/block.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier {
namespace {

constexpr int kMostFaults = 1000;

// The client checks names too, since a name that is not UTF-8 cannot be put in
// a request.
template <typename Request>
absl::StatusOr<Request> ForSource(std::string_view source) {
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", source));
  Request request;
  request.set_source(source);
  return request;
}

// The working folder's own name is no part of a pattern.
std::string Absolute(std::string_view path) {
  std::error_code error;
  std::string folder = std::filesystem::current_path(error);
  if (path.find_first_of("*?[{") != std::string_view::npos)
    absl::StrReplaceAll({{"*", "[*]"}, {"?", "[?]"}, {"[", "[[]"}}, &folder);
  return std::filesystem::path(folder) / absl::StripPrefix(path, "./");
}

}  // namespace

Client::Client(const ClientOptions& options)
    : connection_(std::make_shared<Connection>(options)) {}

absl::StatusOr<std::unique_ptr<Reader>> Client::Read(
    const ReaderOptions& options) const {
  return Reader::Open(connection_, options);
}

absl::StatusOr<v1::AppendReceipt> Client::Append(
    const AppendOptions& options, const Appender::Writer& write) const {
  return Appender::Run(*connection_, options, write);
}

absl::StatusOr<v1::AppendReceipt> Client::Append(
    const AppendOptions& options, const v1::Samples& samples) const {
  return Append(options,
                [&](Appender& appender) { return appender.Write(samples); });
}

absl::StatusOr<v1::LinkResponse> Client::Link(
    v1::LinkRequest request,
    const std::function<void(std::string_view, double)>& progress) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("dataset name", request.dataset()));
  if (request.request_id().empty()) request.set_request_id(RandomId());
  bool remote = false;
  for (auto* paths :
       {request.mutable_paths(), request.mutable_labels_files()}) {
    for (std::string& path : *paths) {
      if (path.empty() || path == "-")
        return Invalid("a link takes the paths of files, and no pipe");
      remote |= path.starts_with("s3://");
      if (!path.starts_with("s3://") && !path.starts_with('/'))
        path = Absolute(path);
    }
  }
  v1::LinkResponse response;
  const absl::Status status =
      Exchange(*connection_, "Links/Link", request, [&](Call& call) {
        for (v1::LinkResponse next; call.Read(next); response = next) {
          if (progress && !next.has_receipt())
            progress(next.pass(), next.done());
        }
      });
  if (absl::IsUnimplemented(status))
    return croupier::Annotate(status, "the server is too old to link files");
  if (!status.ok() && remote && connection_->local())
    return Error(status.code(), status.message(),
                 "; the server `local` keeps the AWS settings of the program "
                 "that started it, until "
                 "`croupier local stop`");
  CROUPIER_RETURN_IF_ERROR(status);
  return response;
}

absl::StatusOr<SampleSet> Client::Get(
    std::string_view source, std::span<const int64_t> keys,
    const std::optional<v1::Columns>& columns) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request, ForSource<v1::GetRequest>(source));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of keys", std::ssize(keys), 0, kMaxGetKeys));
  request.mutable_keys()->Add(keys.begin(), keys.end());
  if (columns) *request.mutable_columns() = *columns;
  auto schema = std::make_shared<v1::Schema>();
  v1::Samples samples;
  CROUPIER_RETURN_IF_ERROR(
      Exchange(*connection_, "Get", request, [&](Call& call) {
        samples.Clear();
        for (v1::GetResponse frame; call.Read(frame);) {
          if (frame.has_schema()) *schema = frame.schema();
          Join(std::move(*frame.mutable_samples()), samples);
        }
      }));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(*schema));
  CROUPIER_ASSIGN_OR_RETURN(auto block,
                            Block::Make(schema, std::move(samples), 1,
                                        *std::make_shared<BufferPool>()));
  return SampleSet(std::move(block), 0);
}

absl::StatusOr<v1::SourceInfo> Client::CreateDataset(
    std::string_view dataset, const v1::Schema& schema,
    const v1::PartitionRule& partition_rule) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("dataset name", dataset));
  CROUPIER_RETURN_IF_ERROR(CheckSchema(schema));
  v1::CreateDatasetRequest request;
  request.set_dataset(dataset);
  *request.mutable_schema() = schema;
  *request.mutable_partition_rule() = partition_rule;
  return Ask<v1::SourceInfo>(*connection_, "CreateDataset", request);
}

absl::StatusOr<std::vector<v1::SourceInfo>> Client::List() const {
  return AllPages(*connection_, "ListSources", v1::ListSourcesRequest(),
                  &v1::ListSourcesResponse::sources);
}

absl::StatusOr<v1::SourceInfo> Client::Describe(std::string_view source) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForSource<v1::DescribeSourceRequest>(source));
  return Ask<v1::SourceInfo>(*connection_, "DescribeSource", request);
}

absl::Status Client::Delete(std::string_view source) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForSource<v1::DeleteSourceRequest>(source));
  request.set_request_id(RandomId());
  return Ask<v1::DeleteSourceResponse>(*connection_, "DeleteSource", request)
      .status();
}

absl::StatusOr<v1::SourceInfo> Client::DescribeWithCounts(
    std::string_view source) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForSource<v1::DescribeSourceRequest>(source));
  request.set_label_counts(true);
  return Ask<v1::SourceInfo>(*connection_, "DescribeSource", request);
}

absl::Status Client::ForceDelete(std::string_view source) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request,
                            ForSource<v1::DeleteSourceRequest>(source));
  request.set_force(true);
  request.set_request_id(RandomId());
  return Ask<v1::DeleteSourceResponse>(*connection_, "DeleteSource", request)
      .status();
}

absl::StatusOr<std::vector<v1::RunInfo>> Client::ListRuns() const {
  return AllPages(*connection_, "ListRuns", v1::ListRunsRequest(),
                  &v1::ListRunsResponse::runs);
}

absl::Status Client::DeleteRun(std::string_view run) const {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", run));
  v1::DeleteRunRequest request;
  request.set_run(run);
  request.set_request_id(RandomId());
  return Ask<v1::DeleteRunResponse>(*connection_, "DeleteRun", request)
      .status();
}

std::vector<PoolMember> Client::DescribePool(const std::string& source) const {
  Roster* const roster = connection_->roster();
  return roster != nullptr ? roster->Describe(source)
                           : std::vector<PoolMember>();
}

absl::StatusOr<v1::Stats> Client::GetStats() const {
  return Ask<v1::Stats>(*connection_, "GetStats", v1::GetStatsRequest());
}

absl::StatusOr<std::vector<v1::RankInfo>> Client::ListRanks(
    std::string_view run) const {
  if (!run.empty()) CROUPIER_RETURN_IF_ERROR(CheckName("run name", run));
  v1::ListRanksRequest request;
  request.set_run(run);
  return AllPages(*connection_, "ListRanks", request,
                  &v1::ListRanksResponse::ranks);
}

absl::StatusOr<v1::VerifyResponse> Client::Verify(
    std::string_view source) const {
  CROUPIER_ASSIGN_OR_RETURN(auto request, ForSource<v1::VerifyRequest>(source));
  if (connection_->several()) {
    return Invalid("verify checks one server: give --server one address, not ",
                   Quote(connection_->server()));
  }
  v1::VerifyResponse all;
  do {
    CROUPIER_ASSIGN_OR_RETURN(
        const auto part,
        Ask<v1::VerifyResponse>(*connection_, "Verify", request));
    all.set_partitions(all.partitions() + part.partitions());
    all.mutable_damage()->MergeFrom(part.damage());
    all.set_next_partition(part.next_partition());
    request.set_first_partition(part.next_partition());
  } while (all.next_partition() > 0 && all.damage_size() < kMostFaults);
  return all;
}

absl::StatusOr<v1::BackupInfo> Client::CreateBackup(int64_t keep) const {
  v1::CreateBackupRequest request;
  request.set_keep(keep);
  request.set_request_id(RandomId());
  return Ask<v1::BackupInfo>(*connection_, "CreateBackup", request);
}

absl::StatusOr<v1::ListBackupsResponse> Client::ListBackups() const {
  return Ask<v1::ListBackupsResponse>(*connection_, "ListBackups",
                                      v1::ListBackupsRequest());
}

}  // namespace croupier
